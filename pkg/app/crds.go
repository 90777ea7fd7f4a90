package app

import (
	"context"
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

// The CRDs in a chart's crds/ folders are shared with the rest of the cluster:
// other releases bring the same ones, and their objects depend on them.

// keepChartCRDs marks them so that they are never deleted.
func keepChartCRDs(rendered source.Rendered) {
	for _, o := range rendered.Objects {
		if rendered.Release.HasCRD(o) {
			manifest.SetAnnotation(o, names.DeleteStrategy, string(diff.Orphan))
		}
	}
}

// leaveOthersCRDs takes those out of the input that another app holds, or that would lose
// what somebody else has put into them, and says so.
func leaveOthersCRDs(ctx context.Context, sc *scope, input prepared) (_ prepared, remarks []string, _ error) {
	crds := slices.DeleteFunc(slices.Clone(input.objects), func(o *resources.Object) bool { return !sc.release.HasCRD(o) })
	live, _, err := findLive(ctx, sc, crds)
	if err != nil {
		return input, nil, err
	}
	input.leftOut = input.leftOut.Clone()
	input.objects = slices.DeleteFunc(slices.Clone(input.objects), func(o *resources.Object) bool {
		existing := live[o.Key()]
		if existing == nil {
			return false
		}
		why := whyCRDIsLeft(sc, o, existing)
		if why != "" {
			input.leftOut.Insert(o.Key())
			remarks = append(remarks, fmt.Sprintf("CRD %s %s", o.GetName(), why))
		}
		return why != ""
	})
	return input, remarks, nil
}

// whyCRDIsLeft is empty for a CRD that the deploy may write.
func whyCRDIsLeft(sc *scope, o, live *resources.Object) string {
	owner := ownership(sc)
	if label := manifest.Label(live, names.AppLabel); label != "" && !owner.Owns(live) && !owner.MayAdopt(live) {
		holder := "another app"
		// The holder's name is only for the remark.
		apps, _ := sc.apps()
		if record := apps.WithLabel(names.AppLabel, label); record != nil {
			holder = fmt.Sprintf("app '%s' (namespace: %s)", record.Name(), record.Namespace())
		}
		return fmt.Sprintf("belongs to %s, and is left alone", holder)
	}
	ours := owner.Owns(live) && !sc.wasAdopted(live) && !othersWroteVersions(sc, live)
	if (ours || sc.request.AllowDataLoss) && !sc.request.rollsBack() {
		return ""
	}
	if lost := guard.DescribeCRDLosses(live, o); lost != "" {
		return fmt.Sprintf("is left alone, since the chart's copy lacks %s; to write that copy, deploy with %s", lost, option.AllowDataLoss)
	}
	return ""
}

// othersWroteVersions reports whether another tool may have changed a CRD's versions since the app wrote them.
func othersWroteVersions(sc *scope, crd *resources.Object) bool {
	entries, err := fields.Decode(crd)
	return err != nil || slices.ContainsFunc(entries.Owning(fieldpath.MakePathOrDie("spec", "versions")), func(e fields.Entry) bool {
		return e.Manager != sc.settings.FieldManager && e.Manager != sc.state.Record.FieldManager
	})
}

// keepLaterCRDs gives a chart's revision the crds/ of the current one, since objects may be stored in their newer
// form by now. The rollback then neither changes nor gives up those CRDs, and they are no drift afterwards.
func keepLaterCRDs(target *history.Revision, current history.Revision) error {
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
		if !release.HasCRD(o) {
			release.CRDs = append(release.CRDs, o.GetName())
		}
	}
	target.Release = release.Encode()
	return nil
}
