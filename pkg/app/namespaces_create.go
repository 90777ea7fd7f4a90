package app

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/resources"
)

// missingNamespaces returns the Namespaces that PlanOptions.CreateNamespace is
// to make. One that is in the input is an ordinary object.
func (a *App) missingNamespaces(ctx context.Context, r *request, s *state.State, set *desiredSet) ([]*resources.Object, error) {
	if !r.CreateNamespace {
		return nil, nil
	}
	var missing []*resources.Object
	for _, name := range slices.Compact([]string{a.ref.Namespace, a.ref.StateNamespace}) {
		namespace := resources.New(map[string]any{})
		namespace.SetGroupVersionKind(cluster.Namespaces)
		namespace.SetName(name)
		namespace.SetLabels(map[string]string{"name": name}) // as Helm does; charts select namespaces by it
		// The delete of an instance finds its namespaces by these.
		if r.Project != nil && r.Project.Instance != "" {
			namespace.SetLabels(labels.Merge(namespace.GetLabels(), record.Membership(*r.Project).Labels()))
		}
		holdsRecord := s.Record.Stored() && name == s.Record.Namespace()
		if holdsRecord || slices.ContainsFunc(set.objects, func(o *resources.Object) bool { return o.Key() == namespace.Key() }) {
			continue
		}
		// A user who may not read Namespaces has been given one.
		live, err := a.client.Get(ctx, cluster.RefTo(namespace))
		if err != nil && !cluster.IsDenied(err) {
			return nil, err
		} else if err == nil && live == nil {
			missing = append(missing, namespace)
		}
	}
	return missing, nil
}

func describeNewNamespaces(sc *scope) (remarks []string) {
	for _, namespace := range sc.newNamespaces {
		remarks = append(remarks, fmt.Sprintf("namespace %s is created first, and does not become the app's", namespace.GetName()))
	}
	return remarks
}

// createNamespaces runs ahead of the lock, which needs a namespace. Other apps may be creating the same one.
func (p *Plan) createNamespaces(ctx context.Context) error {
	for _, namespace := range p.newNamespaces {
		if _, err := p.app.client.Create(ctx, namespace, cluster.Write{}); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("creating namespace %s: %w", namespace.GetName(), err)
		}
	}
	return nil
}
