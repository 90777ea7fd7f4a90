package diff

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/diff/internal/normalize"
	"github.com/deployer/deployer/pkg/resources"
)

// clientSide is what the last-applied and rebase modes share. Both write by
// putting the whole object: the manifest, plus what the rebase rules copy from
// the live object. Any other field that somebody has added is lost, or with PutsConflict is a conflict.
type clientSide struct{ *Factory }

// planPut plans an update. digest is the object's current one, or empty. show
// sets the sides of the diff, from the body and from what the server would store.
func (m clientSide) planPut(ctx context.Context, c *Change, digest string, show func(body, result *resources.Object)) error {
	maySkipDryRun := hasIdentity(c) && !m.options.DryRunAll
	if maySkipDryRun && digest != "" && digest == c.input.Digest {
		c.digest = digest
		return nil
	}
	body, err := m.rebase(ctx, c, c.Desired)
	if err != nil || manifest.HasAnnotation(body, names.Noop) {
		return err
	}
	if !m.allowsUnknownFields() {
		copyUnknownMetadata(body, c.Desired)
	}
	if maySkipDryRun && reflect.DeepEqual(m.view(c.Live).Object, body.Object) {
		c.digest = digest
		return nil
	}

	if c.write, err = m.put(ctx, c, body); err != nil {
		return err
	}
	result, err := m.dryRunPut(ctx, c)
	switch {
	case m.markInconclusive(c, err):
		result, err = m.withLikelyDefaults(ctx, c, body), m.checkAgainstCRD(ctx, c)
	case cluster.IsRefusal(err):
		if err := m.planRefusedUpdate(c, m.withLikelyDefaults(ctx, c, body), err); err != nil || c.Op == Noop {
			return err
		}
		return m.markImmutable(ctx, c, err)
	}
	if err != nil {
		return cluster.Says(err)
	}
	show(body, result)
	if c.Op == Noop && c.Accuracy == "" {
		c.digest = digest
	}
	if c.Op != Update {
		return nil
	}
	return m.noteUpdate(ctx, c, result)
}

// noteUpdate adds what an update's diff does not show: the live fields that the Config hides from it, and others' fields.
func (m clientSide) noteUpdate(ctx context.Context, c *Change, result *resources.Object) error {
	for _, path := range fields.Changed(normalize.Content(c.Live).Object, m.view(c.Live).Object) {
		c.Notes = append(c.Notes, fmt.Sprintf("the Config excludes %s from the update, which removes its live value", path))
	}
	if m.options.PutsConflict && m.updateStrategy(c) != AlwaysReplace {
		return m.noteConflicts(ctx, c, result)
	}
	return nil
}

// copyUnknownMetadata lets the dry run see a misspelt key of the manifest's metadata. The rebase
// rules would hide it, since they take the metadata from the live object.
func copyUnknownMetadata(body, desired *resources.Object) {
	for key, value := range manifest.Map(desired.Object, "metadata") {
		err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(map[string]any{key: nil}, &metav1.ObjectMeta{}, true)
		if runtime.IsStrictDecodingError(err) {
			manifest.Map(body.Object, "metadata")[key] = value
		}
	}
}

func (f *Factory) dryRunPut(ctx context.Context, c *Change) (*resources.Object, error) {
	if c.input.upcoming.lacksKindOrName(c.Desired) {
		return nil, cluster.ErrUnknownKind
	}
	result, err := f.dryRun(ctx, c, c.write)
	if cluster.IsGone(err) && !c.input.upcoming.explains(c.Desired, err) {
		return nil, errObjectChanged
	}
	return result, err
}

// tryPut dry-runs a put of a manifest, and returns what it sent and what the server would store.
// sent is nil if the request could not be made.
func (f *Factory) tryPut(ctx context.Context, c *Change, desired *resources.Object) (sent, result *resources.Object, err error) {
	body, err := f.rebase(ctx, c, desired)
	if err != nil {
		return nil, nil, err
	}
	put, err := f.put(ctx, c, body)
	if err != nil {
		return nil, nil, err
	}
	result, err = put.DryRun(ctx, f.client)
	return put.Body, result, err
}

// rebase returns the view of a manifest, with the live values that the rebase rules and field
// rules keep.
func (f *Factory) rebase(ctx context.Context, c *Change, desired *resources.Object) (*resources.Object, error) {
	rebased, err := f.config.Rebase(desired, f.existing(c.Live), f.droppedFields(ctx, c, desired)...)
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

// existing returns a live object as the rebase rules see it. A user's overlay may read its history.
func (f *Factory) existing(live *resources.Object) *resources.Object {
	if !f.config.HasOwnRebaseRules() {
		return normalize.WithoutHistory(live)
	}
	existing := manifest.Shallow(live)
	delete(manifest.Map(existing.Object, "metadata", "annotations"), names.Identity)
	return existing
}

// put returns the request that replaces the live object's content with body.
func (f *Factory) put(ctx context.Context, c *Change, body *resources.Object) (*write.Requests, error) {
	body, err := f.withHistoryAnnotations(body, f.view(c.Desired))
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
	migrated, err := f.migrateEntryVersions(ctx, c, entries)
	if err != nil {
		return nil, err
	}
	if !migrated.Equal(entries) {
		items, err := migrated.Encode()
		if err != nil {
			return nil, err
		}
		body.SetManagedFields(items)
	}
	return &write.Requests{Body: body, Options: f.writeOptions()}, nil
}

// withHistoryAnnotations adds the identity annotation, and the manifest as last applied unless
// that would copy secret values or pass the size limit of annotations.
func (f *Factory) withHistoryAnnotations(body, applied *resources.Object) (*resources.Object, error) {
	body = manifest.Shallow(body)
	manifest.SetAnnotation(body, names.Identity, manifest.Identity(body))
	if manifest.Kind(body) == manifest.Secret || manifest.HasAnnotation(body, names.DisableOriginal) || len(f.config.SecretValues().Fields(applied)) > 0 {
		return body, nil
	}
	original, err := json.Marshal(applied.Object)
	if err != nil {
		return nil, err
	}
	annotations := body.GetAnnotations()
	// Leave room under the limit for the annotations that controllers add.
	annotations[names.Original], annotations["room"] = string(original), strings.Repeat(" ", 1024)
	if validation.ValidateAnnotationsSize(annotations) == nil {
		manifest.SetAnnotation(body, names.Original, string(original))
	}
	return body, nil
}

func (clientSide) adjust(*resources.Object) {}

func (clientSide) builtInFieldRules(*resources.Object) []config.FieldRule { return nil }

func (clientSide) releaseFields(context.Context, *Change, *resources.Object) (*write.Ownership, error) {
	return nil, nil
}

// needsDryRun is false because the body is known without one. The write waits for the webhook.
func (clientSide) needsDryRun() bool { return false }

func (m clientSide) allowsUnknownFields() bool { return m.options.Lenient }
