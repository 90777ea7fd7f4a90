package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/helmstore"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// helmRecords are those of a Helm release that has the app's objects too.
type helmRecords struct {
	// visible are to be set aside.
	visible []*resources.Object
	remarks []string
	refusal error
}

// helmRelease says where Helm's records of the app would be. For a new app that is anywhere in its namespace.
func (a *App) helmRelease(s *state.State) helmstore.Release {
	if !s.Record.Stored() {
		return helmstore.Release{Namespace: a.ref.Namespace}
	}
	if s.Record.HelmRecords != "" {
		return helmstore.Parse(s.Record.HelmRecords)
	}
	return helmstore.Release{Namespace: a.ref.Namespace, Name: cmp.Or(s.Record.ReleaseName, s.Record.Name())}
}

// findHelmRecords looks for records through which Helm could still change the app's objects.
func findHelmRecords(ctx context.Context, sc *scope, set *desiredSet) (helmRecords, error) {
	s := sc.state
	// An earlier release's import left Helm its records, and only such a release wrote a record without masks.
	mayBeImported := s.Record.Masks == nil && s.Record.Mode != ""
	// With a release name, a new app would meet that release's objects, and be refused for those.
	mayBeExported := !s.Exists && set.Release != nil && cmp.Or(sc.request.ReleaseName, s.Record.ReleaseName) == ""
	if sc.request.lenient || !mayBeExported && (!s.Record.Stored() || set.previous == nil && !mayBeImported) {
		return helmRecords{}, nil
	}
	list := set.listHelmRecords
	if list == nil {
		list = func() ([]*resources.Object, error) {
			return helm.ListVisible(ctx, sc.app.client, sc.app.helmRelease(s))
		}
	}
	visible, err := list()
	if cluster.IsDenied(err) {
		return helmRecords{}, nil
	} else if err != nil {
		return helmRecords{}, err
	}
	if mayBeExported {
		return helmRecords{refusal: checkNotExported(sc.app.ref.Name, visible)}, nil
	}
	return judgeHelmRecords(ctx, sc, visible)
}

// checkNotExported refuses to install a second copy of an app that Helm now has under another name.
func checkNotExported(app string, visible []*resources.Object) error {
	release := helm.ExportedAs(visible, app)
	if release == "" {
		return nil
	}
	return refusal.Errorf(refusal.Ownership, "app '%s' was exported to Helm as release '%s', so this would install a second copy.\n"+
		"Take it back with: %s %[1]s %[4]s %[2]s\nTo install a second copy, pass %[4]s %[1]s. In a project, set releaseName instead of passing it.",
		app, release, option.Import.String(), option.ReleaseName.String())
}

// judgeHelmRecords returns none for another release that only has the same name.
func judgeHelmRecords(ctx context.Context, sc *scope, visible []*resources.Object) (helmRecords, error) {
	if len(visible) == 0 {
		return helmRecords{}, nil
	}
	current, err := helm.ReadCurrent(ctx, sc.app.client, visible)
	if err != nil {
		return helmRecords{}, err
	}
	past, err := readPast(ctx, sc.state)
	if err != nil || past.Last == nil {
		return helmRecords{}, err
	}
	// The app may have none of the objects after an unfinished export, or the import of a failed install.
	if sc.state.Record.Export == "" && !current.Info.Time.Equal(past.Last.Time) && !current.Shares(ctx, sc.live.kinds, sc.live.objects) {
		return helmRecords{}, nil
	}
	remark, refusal := current.Check(past, visible[0].GetNamespace())
	if refusal != nil {
		return helmRecords{refusal: refusal}, nil
	}
	return helmRecords{visible: visible, remarks: []string{remark}}, nil
}

func readPast(ctx context.Context, s *state.State) (past helm.Past, err error) {
	if past.Revisions, err = s.Revisions(ctx); err != nil {
		return past, err
	}
	// A damaged one must not stop the deploy that replaces it.
	if past.Last, err = s.LastRelease(ctx); errors.Is(err, history.ErrDamaged) {
		return past, nil
	}
	return past, err
}

// setAside hides records from Helm. The app's record first says where they are, so that none outlives the app.
func (s *session) setAside(ctx context.Context, records []*resources.Object) error {
	if len(records) == 0 {
		return nil
	}
	if err := s.Update(ctx, func(r *record.Record) { r.HelmRecords = helmstore.ReleaseOf(records[0]).String() }); err != nil {
		return err
	}
	return helmstore.SetAside(ctx, s.Client, records)
}

// setAside only warns a user who may deploy the app but not write Helm's records. An import fails.
func (d *deployRun) setAside(ctx context.Context) error {
	err := d.session.setAside(ctx, d.plan.helmRecords)
	if cluster.IsDenied(err) && d.plan.deployment.imported == nil {
		d.app.warn(fmt.Sprintf("Helm can still change the app's objects: %v", err))
		return nil
	}
	return err
}

// helmStateIsCurrent reports whether a deploy has neither records to set aside, nor a release name or the end of an export to note.
func (p *Plan) helmStateIsCurrent() bool {
	r := p.state.Record
	return len(p.helmRecords) == 0 && r.Export == "" && cmp.Or(p.request.ReleaseName, r.ReleaseName) == r.ReleaseName
}
