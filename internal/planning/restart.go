package planning

import (
	"slices"
	"time"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// RestartPath is where a workload holds the time of its last restart.
var RestartPath = fieldpath.MakePathOrDie("spec", "template", "metadata", "annotations", names.RestartedAt)

// KeepLaterRestart edits a manifest that was exported with the time of one
// restart, so that it does not undo a later one.
func (f *Factory) KeepLaterRestart(o, live *resources.Object) {
	if written := restartTime(o); written.IsZero() || !restartTime(live).After(written) {
		return
	}
	entries, _ := fields.Decode(live)
	// A time that only we own came from a manifest, and may go back with one.
	if !slices.Equal(entries.Owning(RestartPath).Managers(), []string{f.settings.Manager}) {
		fields.Copy(o.Object, live.Object, RestartPath)
	}
}

// restartTime is zero where there is none.
func restartTime(o *resources.Object) time.Time {
	value, _ := fields.Get(o.Object, RestartPath)
	text, _ := value.(string)
	if text == "" {
		return time.Time{}
	}
	at, _ := time.Parse(time.RFC3339, text)
	return at
}
