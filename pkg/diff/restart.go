package diff

import (
	"slices"
	"time"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/diff/internal/normalize"
	"github.com/deployer/deployer/pkg/resources"
)

// restartPath is where a workload holds the time of its last restart.
var restartPath = fieldpath.MakePathOrDie("spec", "template", "metadata", "annotations", names.RestartedAt)

// Restart returns the change that rolls a workload's pods, as kubectl rollout restart does.
func Restart(live *resources.Object, now time.Time) *Change {
	c := settingField(live, normalize.Content(live), restartPath, now.UTC().Format(time.RFC3339Nano))
	c.write = &write.Requests{Body: c.Sent, Apply: true, Final: true, Options: cluster.Write{Manager: names.RestartManager, Force: true, Warn: true}}
	if manifest.Map(live.Object, "spec")["paused"] == true || manifest.String(live.Object, "spec", "updateStrategy", "type") == "OnDelete" {
		c.Notes = []string{"it is paused or updates on delete, so its pods are not replaced yet"}
	}
	return c
}

// settingField returns the change that sets one field of a live object, which is shown as before.
func settingField(live, before *resources.Object, path fieldpath.Path, value string) *Change {
	patch, after := manifest.Stub(live), before.Clone()
	fields.Set(patch.Object, path, value)
	fields.Set(after.Object, path, value)
	c := Compare(before, after)
	c.Live, c.Sent = live, patch
	return c
}

// keepLaterRestart edits a manifest that was exported with the time of one
// restart, so that it does not undo a later one.
func (f *Factory) keepLaterRestart(o, live *resources.Object) {
	if written := restartTime(o); written.IsZero() || !restartTime(live).After(written) {
		return
	}
	entries, _ := fields.Decode(live)
	// A time that only we own was set by a manifest, so a manifest may also set it back.
	if !slices.Equal(entries.Owning(restartPath).Managers(), []string{f.options.FieldManager}) {
		fields.Copy(o.Object, live.Object, restartPath)
	}
}

// restartTime is zero where there is none.
func restartTime(o *resources.Object) time.Time {
	text, _ := fields.Value(o.Object, restartPath).(string)
	at, _ := time.Parse(time.RFC3339, text)
	return at
}
