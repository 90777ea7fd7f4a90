package preflight

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/memo"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// access is one thing that a user may be allowed to do: to a resource, or to a URL path.
type access struct {
	verb, group, resource, subresource, namespace, name, path string
}

// reviewer checks the permissions for the changes of one run, and sends each distinct SelfSubjectAccessReview once.
type reviewer struct {
	client *cluster.Client
	kinds  *cluster.Kinds
	// plurals and desired come from the input, and so cover CRDs and roles that the cluster does not have yet.
	plurals map[schema.GroupKind]string
	desired map[resources.Key]*resources.Object
	answers memo.Map[access, bool]
}

func checkPermissions(ctx context.Context, c *cluster.Client, changes []*Change) error {
	changes = slices.DeleteFunc(slices.Clone(changes), func(change *Change) bool { return verbs(change) == nil })
	if len(changes) == 0 {
		return nil
	}
	kinds, err := c.Kinds(ctx)
	if err != nil {
		return err
	}
	r := &reviewer{client: c, kinds: kinds, plurals: map[schema.GroupKind]string{}, desired: map[resources.Key]*resources.Object{}}
	for _, change := range changes {
		if o := change.Desired; o != nil {
			r.desired[o.Key()] = o
			if manifest.Kind(o) == manifest.CRD {
				r.plurals[manifest.DefinedKind(o)] = manifest.String(o.Object, "spec", "names", "plural")
			}
		}
	}
	problems := make([][]problem, len(changes))
	err = cluster.Each(changes, func(i int, change *Change) (err error) {
		if problems[i], err = r.review(ctx, change); err != nil {
			return change.Object().Errorf("%w", err)
		}
		return nil
	})
	if err != nil {
		return cluster.First(err)
	}
	return report(slices.Concat(problems...))
}

// verbs returns the permissions that a change needs on its object. Like kapp,
// it asks for both create and update outside SSA mode.
func verbs(change *Change) []string {
	switch {
	case change.Op == diff.Delete && change.Strategy == diff.Orphan:
		return []string{"patch"}
	case change.Op == diff.Delete:
		return []string{"delete"}
	case !upserts(change):
		return nil
	}
	needed := []string{"create", "update"}
	if applies(change) {
		needed = []string{"create", "patch"}
		if change.Op != diff.Create && !change.Replace {
			needed = []string{"patch"}
		}
	}
	if change.Replace {
		needed = append(needed, "delete")
	}
	return needed
}

func applies(change *Change) bool { return change.Write != nil && change.Write.Apply }

func (r *reviewer) review(ctx context.Context, change *Change) ([]problem, error) {
	o := change.Object()
	resource, err := r.resourceOf(o.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	var problems []problem
	request := access{group: resource.Group, resource: resource.Resource, namespace: o.GetNamespace()}
	for _, verb := range verbs(change) {
		request.verb, request.name = verb, nameIn(change, verb)
		allowed, err := r.allows(ctx, request)
		if err != nil {
			return nil, err
		}
		if !allowed {
			problems = append(problems, problem{o, fmt.Sprintf("not permitted to %q %s", verb, resource)})
		}
	}
	if len(problems) > 0 || !upserts(change) {
		return problems, nil
	}
	request.verb = string(change.Op)
	request.name = nameIn(change, request.verb)
	if escalates, err := r.escalates(ctx, o, request); err != nil || !escalates {
		return nil, err
	}
	return []problem{{o, fmt.Sprintf("potential privilege escalation, not permitted to %q %s", request.verb, o.GroupVersionKind())}}, nil
}

// nameIn returns the name that the authorizer will see. The URL of a POST holds none.
func nameIn(change *Change, verb string) string {
	if verb == "create" && !applies(change) {
		return ""
	}
	return change.Object().GetName()
}

func (r *reviewer) resourceOf(gvk schema.GroupVersionKind) (schema.GroupVersionResource, error) {
	if kind, served := r.kinds.Closest(gvk); served {
		return gvk.GroupVersion().WithResource(kind.Resource), nil
	}
	if plural, defined := r.plurals[gvk.GroupKind()]; defined {
		return gvk.GroupVersion().WithResource(plural), nil
	}
	return schema.GroupVersionResource{}, cluster.ErrUnknownKind
}

// allows asks about the whole kind first, since one answer then serves all its objects.
func (r *reviewer) allows(ctx context.Context, request access) (bool, error) {
	unnamed := request
	unnamed.name = ""
	if allowed, err := r.ask(ctx, unnamed); allowed || err != nil {
		return allowed, err
	}
	return r.ask(ctx, request)
}

func (r *reviewer) ask(ctx context.Context, request access) (bool, error) {
	return r.answers.Get(request, func() (bool, error) {
		review, err := r.client.Create(ctx, request.review(), cluster.Write{})
		if err != nil {
			return false, fmt.Errorf("asking the cluster for your permissions: %w", err)
		}
		allowed, _, err := unstructured.NestedBool(review.Object, "status", "allowed")
		return allowed, err
	})
}

func (a access) review() *resources.Object {
	spec := map[string]any{"resourceAttributes": map[string]any{
		"verb": a.verb, "group": a.group, "resource": a.resource, "subresource": a.subresource, "namespace": a.namespace, "name": a.name,
	}}
	if a.path != "" {
		spec = map[string]any{"nonResourceAttributes": map[string]any{"verb": a.verb, "path": a.path}}
	}
	return resources.New(map[string]any{"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "spec": spec})
}

// HiddenPods returns those of the namespaces in which the user may not list pods, and so sees no logs. The result is
// only used for a notice, so a failed access review counts as allowed.
func HiddenPods(ctx context.Context, client *cluster.Client, namespaces []string) []string {
	r := &reviewer{client: client}
	mayList := func(namespace string) bool {
		allowed, err := r.ask(ctx, access{verb: "list", resource: "pods", namespace: namespace})
		return allowed || err != nil
	}
	if mayList("") {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(namespaces), mayList)
}
