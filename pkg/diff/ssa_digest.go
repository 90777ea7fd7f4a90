package diff

import (
	"context"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// digest covers the body, our managedFields entry and the live values that the entry lists. It is
// empty if ownership has to be edited first. Without field rules the body follows from the
// manifest, so the costly decoding of managedFields is skipped.
func (a *apply) digest(ctx context.Context) (string, error) {
	live, body := a.change.Live, a.view(a.change.Desired)
	if a.hasPolicies() {
		if err := a.resolveOwnership(ctx); err != nil || a.edited() {
			return "", err
		}
		body = a.body
	}
	ours, alsoUpdated := a.appliedFields(live)
	if len(ours) == 0 || alsoUpdated {
		return "", nil
	}
	return digest.Of(live.GetUID(), body.Object, ours, fields.Extract(live.Object, ours)), nil
}

// appliedFields returns the fields of our Apply entry, undecoded, and whether we have an Update
// entry too.
func (f *Factory) appliedFields(live *resources.Object) (fieldsV1 map[string]any, alsoUpdated bool) {
	for _, entry := range manifest.Maps(live.Object, "metadata", "managedFields") {
		switch {
		case entry["manager"] != f.options.FieldManager || entry["subresource"] != nil:
		case entry["operation"] == "Apply":
			fieldsV1 = manifest.Map(entry, "fieldsV1")
		default:
			alsoUpdated = true
		}
	}
	return fieldsV1, alsoUpdated
}
