package app

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
)

// backup is the part of the record that is kept beside each revision.
type backup struct {
	LabelKey   string `json:"labelKey"`
	LabelValue string `json:"labelValue"`
	record.Settings
}

func encodeBackup(r *record.Record) string {
	raw, _ := json.Marshal(backup{r.Spec.LabelKey, r.Spec.LabelValue, r.Settings})
	return string(raw)
}

// decodeBackup returns zero for a damaged one.
func decodeBackup(text string) (b backup) {
	_ = json.Unmarshal([]byte(text), &b)
	return b
}

// recover rebuilds a missing record from the app's revisions, or from the
// Namespace that was made for it by a deploy that got no further.
func (a *App) recover(ctx context.Context, s *state) error {
	var saved backup
	if !s.blind {
		text, err := s.store.Record(ctx)
		if err != nil && !cluster.IsDenied(err) {
			return err
		}
		saved = decodeBackup(text)
	}
	hadRecord := saved.LabelKey != "" && saved.LabelValue != ""
	if !hadRecord {
		namespace, err := a.client.Get(ctx, cluster.Ref{Kind: cluster.Namespaces, Name: a.ref.StateNamespace})
		if err != nil && !cluster.IsDenied(err) {
			return err
		}
		if namespace == nil || manifest.Annotation(namespace, names.StateOf) != a.ref.Name || manifest.Label(namespace, names.AppLabel) == "" {
			return nil
		}
		saved = backup{LabelKey: names.AppLabel, LabelValue: manifest.Label(namespace, names.AppLabel), Settings: s.Record.Settings}
	}
	// kapp's rename leaves the revisions behind, and two apps must never share a label.
	if apps, err := a.allApps(ctx); err != nil || apps.withLabel(saved.LabelKey, saved.LabelValue) != nil {
		return err
	}
	if hadRecord {
		a.warn(fmt.Sprintf("the record of app %q is missing: recovered it from the app's revisions", a.ref.Name))
	}
	s.exists, s.Record.Settings = true, saved.Settings
	s.Record.Spec = record.Spec{LabelKey: saved.LabelKey, LabelValue: saved.LabelValue}
	return nil
}
