package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// errRecordAppeared means that another first deploy has written the app's record while the state was being read.
var errRecordAppeared = errors.New("the app's record has appeared while it was read")

// backup is the part of the record that is kept beside each revision.
type backup struct {
	LabelKey   string `json:"labelKey"`
	LabelValue string `json:"labelValue"`
	record.Settings
	// Succeeded is the record's last change, in the backup that a deploy writes once it has succeeded.
	Succeeded record.Change `json:"succeeded,omitzero"`
}

func encodeBackup(r *record.Record) string {
	b := backup{LabelKey: r.Spec.LabelKey, LabelValue: r.Spec.LabelValue, Settings: r.Settings}
	if r.Spec.LastChange.Succeeded() {
		b.Succeeded = r.Spec.LastChange
	}
	raw, _ := json.Marshal(b)
	return string(raw)
}

// decodeBackup returns zero for a damaged one.
func decodeBackup(text string) (b backup) {
	_ = json.Unmarshal([]byte(text), &b)
	return b
}

// withReleaseName returns a function that puts a release name into a backup. A rename stores no revision,
// and an app that is recovered without the name would render its objects under the new one.
func withReleaseName(name string) func(string) string {
	return func(text string) string {
		b := decodeBackup(text)
		b.ReleaseName = name
		raw, _ := json.Marshal(b)
		return string(raw)
	}
}

// BackedUpSettings returns the settings of the app whose revisions a store holds.
func BackedUpSettings(ctx context.Context, store *history.Store) (record.Settings, error) {
	text, err := store.Record(ctx)
	return decodeBackup(text).Settings, err
}

// completeLastChange notes a success that the digests know of and the record does not, because the deploy was killed
// between those two writes. The next deploy would otherwise run the hooks again, and store a second revision of the upgrade.
func (s *State) completeLastChange() {
	last, ended := &s.Record.Spec.LastChange, decodeBackup(s.Digests.Record).Succeeded
	if last.Successful == nil && ended.Succeeded() && ended.StartedAt.Equal(last.StartedAt) {
		*last, s.Record.Installing, s.KilledAtEnd = ended, false, true
	}
}

// recover rebuilds a missing record from the backup in the app's revisions. Without one it uses
// the label of the app's own Namespace, which a first deploy creates before the record.
func (a App) recover(ctx context.Context, s *State) error {
	var saved backup
	if !s.StoreDenied {
		text, err := s.Store.Record(ctx)
		if err != nil && !cluster.IsDenied(err) {
			return err
		}
		saved = decodeBackup(text)
	}
	hadRecord := saved.LabelKey != "" && saved.LabelValue != ""
	if !hadRecord {
		namespace, err := a.Client.Get(ctx, cluster.Ref{Kind: cluster.Namespaces, Name: a.Namespace})
		if err != nil && !cluster.IsDenied(err) {
			return err
		}
		if namespace == nil || manifest.Annotation(namespace, names.StateOf) != a.Name || manifest.Label(namespace, names.AppLabel) == "" {
			return nil
		}
		saved = backup{LabelKey: names.AppLabel, LabelValue: manifest.Label(namespace, names.AppLabel), Settings: s.Record.Settings}
	}
	apps, err := record.VisibleApps(ctx, a.Client, a.Namespace)
	if err != nil {
		return err
	}
	if holder := apps.WithLabel(saved.LabelKey, saved.LabelValue); holder != nil {
		if holder.Namespace() == a.Namespace && holder.Name() == a.Name {
			return errRecordAppeared
		}
		// kapp's rename leaves the revisions under the old name. They must not give a second app the same label.
		s.StoreOrphaned = hadRecord
		return nil
	}
	if hadRecord {
		a.Warn(fmt.Sprintf("the record of app %q is missing: recovered it from the app's revisions", a.Name))
	}
	s.Exists, s.Record.Settings = true, saved.Settings
	s.Record.Spec = record.Spec{LabelKey: saved.LabelKey, LabelValue: saved.LabelValue}
	return nil
}

// RecoveredFrom returns the state of an app whose record is gone, as far as one of its objects
// shows it.
func (s *State) RecoveredFrom(live *resources.Object) *State {
	recovered, value := *s, manifest.Label(live, names.AppLabel)
	recovered.Exists, recovered.Selector = true, labels.SelectorFromSet(labels.Set{names.AppLabel: value})
	recovered.Record = record.New(s.Record.Namespace(), s.Record.Name(), value)
	recovered.Record.Spec.UsedGKs, recovered.Record.Installing = nil, false
	entries, _ := fields.Decode(live)
	if !entries.Applied(names.DefaultManager).Empty() {
		recovered.Record.Mode, recovered.Record.Scoping = string(diff.SSA), "none"
	}
	return &recovered
}
