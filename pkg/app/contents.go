package app

import (
	"context"
	"fmt"
	"reflect"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// Contents is what a revision was made of.
type Contents struct {
	// Revision is 0, and there are no Objects, if the app keeps no revisions.
	Revision int
	// Objects are the manifests with the hooks.
	Objects []*resources.Object
	// Chart is the chart's name and version. Without one, the rest is empty too.
	Chart string
	// Values are the user's, and Defaults the chart's own.
	Values, Defaults map[string]any
	// ValuesMasked means that some of Values are hidden.
	ValuesMasked bool
	Notes        string
}

// Contents returns those of a revision, or with 0 of the newest.
func (a *App) Contents(ctx context.Context, number int, showSecrets bool) (*Contents, error) {
	s, revision, err := a.revisionOrNewest(ctx, number)
	if err != nil {
		return nil, err
	}
	release, err := state.DecodeRelease(revision.Release)
	if revision.Number == 0 {
		release, err = s.LastRelease(ctx)
	}
	if err != nil {
		return nil, err
	}
	c := &Contents{Revision: revision.Number, Chart: chartOf(release)}
	// The stored Config passed these checks when it was deployed.
	if _, c.Objects, err = config.Extract(revision.Objects, func(error) {}); err != nil {
		return nil, err
	}
	if release != nil {
		c.Values, c.Defaults, c.Notes = release.Values, release.Defaults, release.Notes
	}
	if showSecrets {
		return c, nil
	}
	return c, a.maskContents(ctx, s, revision, c)
}

// revisionOrNewest returns an empty revision for 0 if there is none.
func (a *App) revisionOrNewest(ctx context.Context, number int) (*state.State, history.Revision, error) {
	s, revisions, err := a.revisions(ctx)
	if err != nil || number == 0 && len(revisions) == 0 {
		return s, history.Revision{}, err
	}
	if number == 0 {
		number = revisions[len(revisions)-1].Number
	}
	revision, err := a.revision(ctx, s.Store, revisions, number)
	return s, revision, err
}

func (a *App) maskContents(ctx context.Context, s *state.State, revision history.Revision, c *Contents) error {
	masker, err := a.maskerOf(ctx, s, revision)
	if err != nil {
		return err
	}
	holders := c.Objects
	if revision.Number == 0 {
		if holders, err = a.liveSecrets(ctx, s); err != nil {
			return err
		}
	}
	secrets := a.secrets.WithDataOf(holders)
	values := secrets.ChartValues(c.Values)
	c.ValuesMasked = len(values) > 0 && !reflect.DeepEqual(values, c.Values)
	c.Values, c.Defaults, c.Notes = values, secrets.ChartValues(c.Defaults), secrets.Notes(c.Notes)
	for i, o := range c.Objects {
		c.Objects[i] = masker.Object(o)
	}
	return nil
}

// liveSecrets stands in for the manifests of an app that keeps no revisions.
func (a *App) liveSecrets(ctx context.Context, s *state.State) ([]*resources.Object, error) {
	var secrets []*resources.Object
	for _, namespace := range s.Record.KnownNamespaces() {
		list, err := a.client.List(ctx, cluster.Query{Kind: cluster.Secrets, Namespace: namespace, Labels: s.Selector.String()})
		if err != nil {
			return nil, fmt.Errorf("finding the secret values to mask: %w", err)
		}
		secrets = append(secrets, list.Items...)
	}
	return secrets, nil
}

// Notes returns the chart's NOTES.txt as this deploy rendered it, masked like the plan.
func (p *Plan) Notes() string {
	if p.deployment == nil || p.deployment.set.Release == nil {
		return ""
	}
	set := p.deployment.set
	if p.request.ShowSecrets {
		return set.Release.Notes
	}
	return p.app.secrets.WithDataOf(set.objects).Notes(set.Release.Notes)
}
