package diff

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// The built-in rebase rules keep a live value that the manifest lacks, because a controller
// or the server has set it. That is wrong for a value that our last manifest set and this one drops.

// droppedFields returns the live fields that only our last manifest declared.
func (f *Factory) droppedFields(ctx context.Context, c *Change, desired *resources.Object) []fieldpath.Path {
	if f.options.Lenient || c.input.adopting || c.Live == nil {
		return nil
	}
	previous := lastApplied(c.Live)
	// Without the annotation, read the revision only if there is anything that the rules might keep.
	if previous == nil && (len(c.Live.GetFinalizers())+len(c.Live.GetOwnerReferences()) > 0 || manifest.Kind(c.Live) != manifest.Secret) {
		previous = f.previous(ctx, c)
	}
	entries, err := fields.Decode(c.Live)
	if previous == nil || err != nil {
		return nil
	}
	others := entries.Where(func(e fields.Entry) bool { return !f.isOurs(e) }).Union()
	return slices.DeleteFunc(fields.Paths(entries.Where(f.isOurs).Union().Leaves()), func(path fieldpath.Path) bool {
		return fields.Has(desired.Object, path) || !satisfiedAt(c.Live, previous, path) || others.Has(path) || isAllocated(path)
	})
}

func (f *Factory) isOurs(e fields.Entry) bool {
	return e.Manager == f.options.FieldManager || e.Manager == f.options.PreviousFieldManager
}

// allocatedFields are those under spec that the cluster would fill in anyway, perhaps with another value.
var allocatedFields = sets.New("clusterIP", "clusterIPs", "ipFamilies", "nodePort", "healthCheckNodePort",
	"volumeName", "claimRef", "nodeName", "podCIDR", "podCIDRs", "providerID")

func isAllocated(path fieldpath.Path) bool {
	return *path[0].FieldName == "spec" && slices.ContainsFunc(path, func(step fieldpath.PathElement) bool {
		return step.FieldName != nil && allocatedFields.Has(*step.FieldName)
	})
}

var clusterIPPath = fieldpath.MakePathOrDie("spec", "clusterIP")

// checkHeadless makes it an immutable change when clusterIP: None leaves a Service's manifest.
// The server would accept the update, and keep None as it keeps any address.
func (f *Factory) checkHeadless(ctx context.Context, c *Change) error {
	headless := func(o *resources.Object) bool {
		return o != nil && manifest.String(o.Object, "spec", "clusterIP") == "None"
	}
	if manifest.Kind(c.Desired) != manifest.Service || !headless(c.Live) || fields.Has(c.Desired.Object, clusterIPPath) ||
		manifest.String(c.Desired.Object, "spec", "type") == "ExternalName" || c.Immutable != nil || f.options.Lenient || c.input.adopting {
		return nil
	}
	fresh := f.view(c.Desired).Clone()
	if err := f.keepLiveValues(c, fresh, f.config.PrefersExisting(c.Desired, c.Live)); err != nil || headless(fresh) || !headless(f.previous(ctx, c)) {
		return err
	}
	after := f.withLikelyDefaults(ctx, c, fresh)
	unstructured.RemoveNestedField(after.Object, "spec", "clusterIPs")
	f.compare(c, after, true)
	c.OwnershipOnly, c.write, c.digest = false, nil, ""
	c.Immutable = &Immutable{Fields: []string{clusterIPPath.String()}, Reason: "a headless Service cannot be given an address"}
	if c.Accuracy != "" {
		return nil
	}
	return f.checkCreatable(ctx, c)
}
