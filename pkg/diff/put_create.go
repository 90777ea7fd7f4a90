package diff

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/pkg/resources"
)

// checkCreate saves the dry run where client-go's own types can check the manifest, and the server has its fields too.
func (m clientSide) checkCreate(ctx context.Context, c *Change) error {
	if decodesStrictly(c.Desired) && (m.options.Lenient || hasPlainMetadata(c.Desired) && m.serverKnowsFields(ctx, c)) {
		return nil
	}
	_, err := m.dryRunCreate(ctx, c)
	// A lenient deploy may rely on a webhook that admits an object only once another one exists.
	if m.options.Lenient && c.Accuracy == "" && strings.Contains(cluster.Status(err).Message, "denied the request") {
		c.Accuracy = Unverified
		return nil
	}
	return err
}

func (m clientSide) createRequests(_ context.Context, c *Change, desired *resources.Object) (*write.Requests, error) {
	body, err := m.withHistoryAnnotations(m.view(desired), m.view(c.Desired))
	return &write.Requests{Body: body, New: true, Options: m.writeOptions()}, err
}

func (m clientSide) replacement(c *Change) (*resources.Object, error) {
	fresh := m.view(c.Desired).Clone()
	return fresh, m.keepLiveValues(c, fresh, nil)
}

// decodesStrictly reports whether a manifest fits a type that client-go knows.
// One that does not needs a dry run, since the server may be newer.
func decodesStrictly(o *resources.Object) bool {
	typed, err := scheme.Scheme.New(o.GroupVersionKind())
	return err == nil && runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(o.Object, typed, true) == nil
}

// hasPlainMetadata reports whether every kind would accept a manifest's name,
// labels and annotations. Some kinds allow more, so any other needs a dry run.
func hasPlainMetadata(o *resources.Object) bool {
	const longestCronJobName = 52
	return len(o.GetName()) <= longestCronJobName &&
		len(validation.ValidateObjectMetaAccessor(o, o.GetNamespace() != "", validation.NameIsDNS1035Label, field.NewPath("metadata"))) == 0
}
