package helm

import (
	"fmt"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/guard"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// The CRDs in a chart's crds/ folders, and whatever else those hold, are shared with the rest of the cluster:
// other releases bring the same ones, and their objects depend on them.

// KeepCRDs marks them so that they are never deleted.
func KeepCRDs(rendered source.Rendered) {
	for _, o := range rendered.Objects {
		if rendered.Release.HasCRD(o) {
			manifest.SetAnnotation(o, names.DeleteStrategy, string(diff.Orphan))
		}
	}
}

// CRDs decides which of them a deploy writes.
type CRDs struct {
	Owner guard.Ownership
	// Managers are the field managers under which the app writes, or last wrote.
	Managers                 []string
	WasAdopted               func(live *resources.Object) bool
	AllowDataLoss, RollsBack bool
}

// WhyLeft is empty for a CRD that the deploy may write.
func (c CRDs) WhyLeft(o, live *resources.Object) string {
	if label := manifest.Label(live, names.AppLabel); label != "" && !c.Owner.Owns(live) && !c.Owner.MayAdopt(live) {
		holder := "another app"
		// The holder's name is only for the remark.
		apps, _ := c.Owner.Apps()
		if record := apps.WithLabel(names.AppLabel, label); record != nil {
			holder = fmt.Sprintf("app '%s' (namespace: %s)", record.Name(), record.Namespace())
		}
		return fmt.Sprintf("belongs to %s, and is left alone", holder)
	}
	ours := c.Owner.Owns(live) && !c.WasAdopted(live) && !c.othersWroteVersions(live)
	if (ours || c.AllowDataLoss) && !c.RollsBack {
		return ""
	}
	if lost := guard.DescribeCRDLosses(live, o); lost != "" {
		return fmt.Sprintf("is left alone, since the chart's copy lacks %s; to write that copy, deploy with %s", lost, option.AllowDataLoss)
	}
	return ""
}

// othersWroteVersions reports whether another tool may have changed a CRD's versions since the app wrote them.
func (c CRDs) othersWroteVersions(crd *resources.Object) bool {
	entries, err := fields.Decode(crd)
	return err != nil || slices.ContainsFunc(entries.Owning(fieldpath.MakePathOrDie("spec", "versions")), func(e fields.Entry) bool {
		return !slices.Contains(c.Managers, e.Manager)
	})
}

// KeepLaterCRDs gives a chart's revision the crds/ of the current one, since objects may be stored in their newer
// form by now. The rollback then neither changes nor gives up those CRDs, and they are no drift afterwards.
func KeepLaterCRDs(target *history.Revision, current history.Revision) error {
	release, err := state.DecodeRelease(target.Release)
	if release == nil {
		return err
	}
	later, _ := state.DecodeRelease(current.Release) // a damaged one must not bar the way back
	for _, o := range current.Objects {
		if !later.HasCRD(o) {
			continue
		}
		if i := slices.IndexFunc(target.Objects, func(old *resources.Object) bool { return old.Key() == o.Key() }); i >= 0 {
			target.Objects[i] = o.Clone()
		} else {
			target.Objects = append(target.Objects, o.Clone())
		}
		release.AddCRD(o)
	}
	target.Release = release.Encode()
	return nil
}
