package diff

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/resources"
)

// Factory makes changes. It caches the CRDs that it reads, so make a new one for
// each deploy. It is safe for concurrent use.
type Factory struct {
	client  *cluster.Client
	config  *config.Config
	options Options
	mode    mode

	crdsMu  sync.Mutex
	crds    map[schema.GroupKind]*resources.Object
	schemas map[schema.GroupVersionKind]*fields.Schema
	// knownFields holds a func() bool for each layout of a manifest: see serverKnowsFields.
	knownFields sync.Map
}

// NewFactory returns a factory for one mode. It sends no request.
func NewFactory(conn *connection.Connection, options Options) *Factory {
	options.FieldManager = cmp.Or(options.FieldManager, names.DefaultManager)
	if options.Warn == nil {
		options.Warn = func(string) {}
	}
	f := &Factory{
		client: (*cluster.Client)(conn), config: options.Config.rules(), options: options,
		crds: map[schema.GroupKind]*resources.Object{}, schemas: map[schema.GroupVersionKind]*fields.Schema{},
	}
	f.mode = newMode(f)
	return f
}

// Diff reads a manifest's live object, and plans the change to it. The manifest
// must name its namespace, if its kind has one.
func (f *Factory) Diff(ctx context.Context, desired *resources.Object) (*Change, error) {
	desired = desired.Clone()
	if err := Normalize(desired); err != nil {
		return nil, err
	}
	live, err := f.client.Get(ctx, cluster.RefTo(desired))
	if err != nil {
		return nil, locate(desired, err)
	}
	return f.Plan(ctx, Input{Desired: desired, Live: live})
}

// Plan works out how to make the cluster hold a manifest. For manifests that
// may depend on each other, use a [ChangeSet].
func (f *Factory) Plan(ctx context.Context, in Input) (*Change, error) {
	if in.Live != nil && !manifest.Unowned(in.Desired) {
		f.keepLaterRestart(in.Desired, in.Live)
		in.adopting = in.retaking || !f.hasAppLabel(in.Live) || !manifest.Deployed(in.Live)
	}
	return f.planCurrent(ctx, in)
}

// errObjectChanged means that somebody wrote the live object while it was being planned.
var errObjectChanged = errors.New("the object keeps changing while it is planned")

// planCurrent reads the live object again and starts over whenever it changes meanwhile.
func (f *Factory) planCurrent(ctx context.Context, in Input) (*Change, error) {
	for attempt := 0; ; attempt++ {
		change, err := f.planOnce(ctx, in)
		if changed := errors.Is(err, errObjectChanged) || cluster.IsStale(err); !changed || attempt == 20 {
			return change, f.explain(ctx, in, err)
		}
		if in.Live, err = f.client.Get(ctx, cluster.RefTo(in.Live)); err != nil {
			return nil, locate(in.Desired, err)
		}
	}
}

func (f *Factory) planOnce(ctx context.Context, in Input) (*Change, error) {
	c := &Change{Op: Noop, Desired: in.Desired, Live: in.Live, factory: f, input: in}
	var err error
	if c.input.autoscalerRules, err = f.autoscalerRules(ctx, c); err != nil {
		return nil, err
	}
	switch {
	case in.Unreadable:
		c.Live, c.Accuracy, c.Notes = nil, Approximate, []string{"it may not be read, so whether it changes is unknown"}
	case manifest.HasAnnotation(in.Desired, names.Noop):
	case manifest.HasAnnotation(in.Desired, names.Exists):
		if in.Live == nil {
			c.Op = Exists
		}
	case in.Live == nil || manifest.Terminating(in.Live):
		err = f.planCreate(ctx, c)
	case in.Recreate:
		err = f.planRecreate(ctx, c)
	default:
		if err = f.mode.planUpdate(ctx, c); err == nil {
			err = f.checkHeadless(ctx, c)
		}
	}
	if err == nil && c.Op == Update {
		err = f.followUpdateStrategy(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	if c.Op == Update && f.looksForEdits(c) {
		f.noteEdits(c)
	}
	if c.write != nil {
		// A plan may hold thousands of changes, each with several copies of its object that hardly differ.
		c.write.Body = manifest.Share(c.write.Body, c.Desired)
		c.After = manifest.Share(c.After, cmp.Or(c.Before, c.write.Body))
		c.Sent = c.write.Body
	}
	return c, nil
}

// Delete returns the change that deletes a live object. With orphan, or with the
// annotation for that, it only takes the app's label off.
func (f *Factory) Delete(live *resources.Object, orphan bool) *Change {
	c := &Change{Op: Delete, Live: live, Before: f.view(live), factory: f}
	if orphan || Strategy(manifest.Annotation(live, names.DeleteStrategy)) == Orphan || isSystemNamespace(live) {
		c.Strategy = Orphan
	}
	return c
}

func (f *Factory) hasAppLabel(live *resources.Object) bool {
	key := f.options.LabelKey
	return key == "" || manifest.HasLabel(live, key) && manifest.Label(live, key) == f.options.LabelValue
}

func isSystemNamespace(o *resources.Object) bool {
	return manifest.Kind(o) == manifest.Namespace && slices.Contains([]string{"default", "kube-system", "kube-public", "kube-node-lease"}, o.GetName())
}

func (f *Factory) writeOptions() cluster.Write {
	return cluster.Write{Manager: f.options.FieldManager, Strict: !f.options.Lenient, Warn: true}
}
