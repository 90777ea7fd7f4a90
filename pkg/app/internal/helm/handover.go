package helm

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/client-go/util/retry"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/helmstore"
	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// manager is Helm's field manager.
const manager = "helm"

// Handover gives an app's objects to a Helm release.
type Handover struct {
	Release helmstore.Release
	// LabelKey, LabelValue and FieldManager are the app's.
	LabelKey, LabelValue, FieldManager string
}

// Handed is one of those objects.
type Handed struct {
	Live *resources.Object
	// Marked means that it gets Helm's marks, which hooks, crds/ and what is not the chart's do without.
	Marked bool
	// FromCRDs means that it is of a crds/ folder.
	FromCRDs bool
}

// Has reports whether an object has the marks of the release.
func (h Handover) Has(live *resources.Object) bool {
	return manifest.Annotation(live, names.HelmRelease) == h.Release.Name && manifest.Annotation(live, names.HelmNamespace) == h.Release.Namespace
}

// Write hands over one object with one patch, so that it has one owner at any time.
func (h Handover) Write(ctx context.Context, client *cluster.Client, o Handed, dryRun bool) error {
	planned := o.Live
	err := retry.OnError(retry.DefaultBackoff, cluster.IsStale, func() error {
		patch, err := h.patch(o)
		if err == nil {
			_, err = client.Merge(ctx, cluster.RefTo(planned), patch, cluster.Write{Manager: manager, DryRun: dryRun})
		}
		if !cluster.IsStale(err) {
			return err
		}
		live, getErr := client.Get(ctx, cluster.RefTo(planned))
		if live == nil || manifest.Label(live, h.LabelKey) != h.LabelValue {
			return getErr
		}
		o.Live = live
		return err
	})
	if err != nil && !cluster.IsGone(err) {
		return planned.Errorf("%w", err)
	}
	return nil
}

func (h Handover) patch(o Handed) (map[string]any, error) {
	labels := map[string]any{h.LabelKey: nil, names.AssociationLabel: nil}
	annotations := map[string]any{names.Identity: nil, names.Original: nil, names.OriginalDiffMD5: nil, names.StateOf: nil}
	if o.Marked {
		labels["app.kubernetes.io/managed-by"] = "Helm"
		annotations[names.HelmRelease], annotations[names.HelmNamespace] = h.Release.Name, h.Release.Namespace
	}
	if o.FromCRDs {
		annotations[names.DeleteStrategy] = nil
	}
	metadata := map[string]any{"resourceVersion": o.Live.GetResourceVersion(), "labels": labels, "annotations": annotations}
	patch := map[string]any{"metadata": metadata}
	// The pods that Helm adds will lack the app's label.
	if manifest.Kind(o.Live) == manifest.Service && manifest.String(o.Live.Object, "spec", "selector", h.LabelKey) == h.LabelValue {
		patch["spec"] = map[string]any{"selector": map[string]any{h.LabelKey: nil}}
	}
	entries, err := fields.Decode(o.Live)
	if len(entries) > 0 {
		metadata["managedFields"], err = h.entriesAfter(entries, o.Live.GetAPIVersion()).Encode()
	}
	return patch, err
}

// entriesAfter gives Helm the fields of the manifests, so that its upgrade meets no conflict and removes what the chart drops.
// What the app has only held, such as the time of a restart, gets no owner: Helm would remove it.
func (h Handover) entriesAfter(entries fields.Entries, apiVersion string) fields.Entries {
	moves := func(e fields.Entry) bool {
		return e.Subresource == "" && (e.Manager == h.FieldManager || e.Manager == manager)
	}
	return entries.Move(entries.Where(moves).Union(), moves, manager, apiVersion).Where(func(e fields.Entry) bool {
		return !slices.Contains([]string{names.RestartManager, names.ReleasedManager}, e.Manager)
	})
}

// WriteRecord stores one of Helm's records, in place of one that was set aside if replacing is set.
func WriteRecord(ctx context.Context, client *cluster.Client, record *resources.Object, replacing, dryRun bool) error {
	write := client.Create
	if replacing {
		write = client.Update
	}
	if _, err := write(ctx, record, cluster.Write{Manager: manager, DryRun: dryRun}); err != nil {
		return fmt.Errorf("storing Helm's record of revision %d: %w", helmstore.Number(record), err)
	}
	return nil
}

// Owner is the release that an app with a chart stands for.
type Owner struct {
	Name, Namespace string
	// Release is nil where it cannot be read.
	Release *chartstate.Release
}

// Marked returns a copy of one of the app's objects with Helm's marks in place of the app's. Helm gives none to hooks, nor
// to what crds/ holds.
func (owner Owner) Marked(o *resources.Object) *resources.Object {
	o = o.Clone()
	labels, annotations := manifest.EnsureMap(o.Object, "metadata", "labels"), manifest.EnsureMap(o.Object, "metadata", "annotations")
	delete(labels, names.AppLabel)
	delete(labels, names.AssociationLabel)
	for _, key := range []string{names.Identity, names.Original, names.OriginalDiffMD5} {
		delete(annotations, key)
	}
	if !hooks.Marked(o) && !owner.Release.HasCRD(o) {
		labels["app.kubernetes.io/managed-by"], annotations[names.HelmRelease], annotations[names.HelmNamespace] = "Helm", owner.Name, owner.Namespace
	}
	return o
}
