// Package planning works out what a deploy would do to each object, in
// last-applied, rebase or server-side-apply mode. It only reads and dry-runs.
package planning

import (
	"context"
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// Factory makes the changes of one plan. It is safe for concurrent use.
type Factory struct {
	client   *cluster.Client
	config   *config.Config
	mode     diff.Mode
	settings Settings

	crdsMu  sync.Mutex
	crds    map[schema.GroupKind]*resources.Object
	schemas map[schema.GroupVersionKind]*fields.Schema
}

// NewFactory returns a factory for one mode.
func NewFactory(client *cluster.Client, cfg *config.Config, mode diff.Mode, settings Settings) *Factory {
	return &Factory{
		client: client, config: cfg, mode: mode, settings: settings,
		crds: map[schema.GroupKind]*resources.Object{}, schemas: map[schema.GroupVersionKind]*fields.Schema{},
	}
}

// errMoved means that the live object changed while it was being planned.
var errMoved = errors.New("the object keeps changing while it is planned")

// Plan works out how to make the cluster hold a manifest.
func (f *Factory) Plan(ctx context.Context, in Input) (*Change, error) {
	for attempt := 0; ; attempt++ {
		change, err := f.plan(ctx, in)
		if moved := errors.Is(err, errMoved) || cluster.IsStale(err); !moved || attempt == 20 {
			return change, f.explain(ctx, in, err)
		}
		if in.Live, err = f.client.Get(ctx, cluster.RefTo(in.Live)); err != nil {
			return nil, locate(in.Desired, err)
		}
	}
}

func (f *Factory) plan(ctx context.Context, in Input) (*Change, error) {
	c := &Change{Change: diff.Change{Op: diff.Noop, Desired: in.Desired, Live: in.Live}, input: in}
	var err error
	switch {
	case manifest.HasAnnotation(in.Desired, names.Noop):
	case manifest.HasAnnotation(in.Desired, names.Exists):
		if in.Live == nil {
			c.Op = diff.Exists
		}
	case in.Live == nil || manifest.Terminating(in.Live):
		err = f.planCreate(ctx, c)
	case in.Recreate:
		err = f.planRecreate(ctx, c)
	case f.mode == diff.SSA:
		err = f.planApply(ctx, c)
	default:
		err = f.planPut(ctx, c)
	}
	if err == nil && c.Op == diff.Update {
		err = f.followUpdateStrategy(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	if c.Write != nil {
		c.Sent = c.Write.Body
	}
	return c, nil
}

// Delete returns the change that takes a live object out of the app.
func (f *Factory) Delete(live *resources.Object, orphan bool) *Change {
	c := Plain(diff.Change{Op: diff.Delete, Live: live, Before: f.view(live)})
	if orphan || diff.Strategy(manifest.Annotation(live, names.DeleteStrategy)) == diff.Orphan || isSystemNamespace(live) {
		c.Strategy = diff.Orphan
	}
	return c
}

func isSystemNamespace(o *resources.Object) bool {
	switch o.GetName() {
	case "default", "kube-system", "kube-public", "kube-node-lease":
		return manifest.Kind(o) == manifest.Namespace
	}
	return false
}

func (f *Factory) writeOptions() cluster.Write {
	return cluster.Write{Manager: f.settings.Manager, Strict: !f.settings.Lenient, Warn: true}
}
