package planning

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/normalize"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// planPut plans an update in the two client-side modes.
func (f *Factory) planPut(ctx context.Context, c *Change) error {
	current, mayAssume := f.putDigest(c), identified(c) && !f.settings.DryRunAll
	if mayAssume && current != "" && current == c.input.Digest {
		c.digest = current
		return nil
	}
	body, err := f.rebase(c, c.Desired)
	if err != nil || manifest.HasAnnotation(body, names.Noop) {
		return err
	}
	if mayAssume && reflect.DeepEqual(f.view(c.Live).Object, body.Object) {
		c.digest = current
		return nil
	}

	if c.Write, err = f.put(ctx, c, body); err != nil {
		return err
	}
	result, err := f.dryRunPut(ctx, c)
	switch {
	case f.excuse(c, err):
		result, err = f.guess(ctx, c, body), f.checkAgainstCRD(ctx, c)
	case cluster.IsRefusal(err):
		return f.probe(ctx, c, f.guess(ctx, c, body), err)
	}
	if err != nil {
		return cluster.Says(err)
	}
	if f.mode == diff.Rebase {
		result = body
	}
	f.compare(c, result, false)
	if c.Op == diff.Noop && c.Accuracy == "" {
		c.digest = current
	}
	if c.Op == diff.Update {
		f.noteExcluded(c)
		if f.mode == diff.LastApplied && !drifted(c.input.Digest, current) {
			f.showAgainstLastApplied(c, body)
		}
	}
	return nil
}

// noteExcluded tells of the live fields that a put removes although no diff shows them.
func (f *Factory) noteExcluded(c *Change) {
	for _, path := range fields.Changed(normalize.Content(c.Live).Object, f.view(c.Live).Object) {
		c.Notes = append(c.Notes, fmt.Sprintf("the Config excludes %s from the update, which removes its live value", path))
	}
}

func (f *Factory) dryRunPut(ctx context.Context, c *Change) (*resources.Object, error) {
	if c.input.Upcoming.LacksPlace(c.Desired) {
		return nil, cluster.ErrUnknownKind
	}
	result, err := f.dryRun(ctx, c, c.Write)
	if cluster.IsGone(err) && !c.input.Upcoming.Explains(c.Desired, err) {
		return nil, errMoved
	}
	return result, err
}

// rebase returns the view of a manifest with what it keeps from the live object.
func (f *Factory) rebase(c *Change, desired *resources.Object) (*resources.Object, error) {
	rebased, err := f.config.Rebase(desired, normalize.WithoutHistory(c.Live))
	if err != nil {
		return nil, err
	}
	rebased = normalize.Content(rebased)
	if manifest.Kind(desired) == manifest.Pod {
		if err := f.keepAdmittedPodSpec(rebased, c.Live); err != nil {
			return nil, err
		}
	}
	if err := f.keepLiveValues(c, rebased, nil); err != nil {
		return nil, err
	}
	f.config.DropExcluded(rebased)
	return rebased, nil
}

// put returns the request that replaces the live object's content with body.
func (f *Factory) put(ctx context.Context, c *Change, body *resources.Object) (*write.Requests, error) {
	body, err := withBookkeeping(body, f.view(c.Desired))
	if err != nil {
		return nil, err
	}
	body.SetUID(c.Live.GetUID())
	body.SetResourceVersion(c.Live.GetResourceVersion())
	// Without a status subresource, a put that lacks the status erases it.
	if status, found := c.Live.Object["status"]; found && !manifest.BuiltIn(body.GroupVersionKind().Group) {
		body.Object["status"] = status
	}
	entries, err := fields.Decode(c.Live)
	if err != nil {
		return nil, err
	}
	relabelled, err := f.relabel(ctx, c, entries)
	if err != nil {
		return nil, err
	}
	if !relabelled.Equal(entries) {
		items, err := relabelled.Encode()
		if err != nil {
			return nil, err
		}
		body.SetManagedFields(items)
	}
	return &write.Requests{Body: body, Options: f.writeOptions()}, nil
}

// withBookkeeping adds the identity, and the manifest as last applied unless
// that would copy a Secret's values or pass the size limit.
func withBookkeeping(body, applied *resources.Object) (*resources.Object, error) {
	body = manifest.Shallow(body)
	manifest.SetAnnotation(body, names.Identity, manifest.Identity(body))
	if manifest.Kind(body) == manifest.Secret || manifest.HasAnnotation(body, names.DisableOriginal) {
		return body, nil
	}
	original, err := json.Marshal(applied.Object)
	if err != nil {
		return nil, err
	}
	annotations := body.GetAnnotations()
	// Controllers add annotations of their own, and some copy ours.
	annotations[names.Original], annotations["room"] = string(original), strings.Repeat(" ", 1024)
	if validation.ValidateAnnotationsSize(annotations) == nil {
		manifest.SetAnnotation(body, names.Original, string(original))
	}
	return body, nil
}
