package diff

import (
	"context"
	"errors"
	"maps"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// ChangeSet plans manifests that are deployed together. A dry run cannot see
// the deploy's other changes, so the set tells each one what will exist by the
// time of its write: CRDs, Namespaces, webhooks and policies.
type ChangeSet struct {
	factory  *Factory
	upcoming upcoming
	// recreated holds the kinds whose CRD is replaced, which deletes all their objects.
	recreated sets.Set[schema.GroupKind]
}

// Error is why one manifest of a set could not be planned.
type Error struct {
	Desired, Live *resources.Object
	Err           error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// NewChangeSet starts the set for a deploy of these manifests. earlier are further
// objects that will have been written before them, such as hooks.
func (f *Factory) NewChangeSet(manifests, earlier []*resources.Object) *ChangeSet {
	s := &ChangeSet{factory: f, upcoming: newUpcoming(manifests), recreated: sets.New[schema.GroupKind]()}
	for _, o := range earlier {
		s.upcoming.noteChange(o)
	}
	return s
}

// GiveWay tells the set of live objects that the deploy takes out of the way of its other changes:
// webhooks and admission policies that it deletes, and Services that give up a node port or an address.
func (s *ChangeSet) GiveWay(live []*resources.Object) {
	for _, o := range live {
		s.upcoming.noteChange(o)
		maps.Copy(s.upcoming.freed, manifest.Allocations(o))
	}
}

// Plan returns a change for each input, in their order. It goes on after a
// mistake, and joins an [*Error] for each. A later call knows of this one's changes.
func (s *ChangeSet) Plan(ctx context.Context, inputs []Input) ([]*Change, error) {
	if err := s.noteAbsent(ctx, inputs); err != nil {
		return nil, err
	}
	ctx, note, stop := cluster.UntilOutage(ctx)
	defer stop()
	changes := make([]*Change, len(inputs))
	var errs []error
	for round := range lastRound + 1 {
		failed := make([]error, len(inputs))
		_ = cluster.Each(inputs, func(i int, in Input) error {
			if roundOf(in.Desired) == round {
				changes[i], failed[i] = s.planOne(ctx, in)
				note(failed[i])
			}
			return nil
		})
		errs = append(errs, failed...)
		for _, c := range changes {
			if round != lastRound && c != nil && roundOf(c.Desired) == round && c.Op != Noop && !c.OwnershipOnly {
				s.noteChange(c)
			}
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return changes, errors.Join(errs...)
}

func (s *ChangeSet) planOne(ctx context.Context, in Input) (*Change, error) {
	if s.upcoming.lacksNamespace(in.Desired) || s.recreated.Has(manifest.Kind(in.Desired)) {
		in.Live = nil // it is deleted along with its Namespace or CRD
	}
	in.upcoming = s.upcoming
	change, err := s.factory.Plan(ctx, in)
	if err != nil {
		return nil, &Error{in.Desired, in.Live, err}
	}
	return change, nil
}

// Objects are planned in rounds, because one can change how the server judges others.
const (
	// definitionRound is for Namespaces and CRDs, which other objects need.
	definitionRound = iota
	// admissionRound is for what can make the server refuse other objects.
	admissionRound
	lastRound
)

func roundOf(o *resources.Object) int {
	switch kind := manifest.Kind(o); {
	case kind == manifest.CRD, kind == manifest.Namespace:
		return definitionRound
	case kind.Group == manifest.AdmissionGroup, refusalPhrases[kind.Kind] != "":
		return admissionRound
	}
	return lastRound
}

// noteAbsent records the namespaces, kinds and names that are not available yet.
func (s *ChangeSet) noteAbsent(ctx context.Context, inputs []Input) error {
	kinds, err := s.factory.client.Kinds(ctx)
	if err != nil {
		return err
	}
	for _, in := range inputs {
		if _, served := kinds.Exact(in.Desired.GroupVersionKind()); !served {
			s.upcoming.absent.Insert(manifest.KindKey(manifest.Kind(in.Desired)))
		}
		if in.NameTaken {
			s.upcoming.absent.Insert(in.Desired.Key())
		}
		if !in.Unreadable && (in.Live == nil || manifest.Terminating(in.Live)) {
			s.noteCreated(in.Desired)
		}
	}
	return nil
}

// noteCreated records that what a new Namespace or CRD is to hold cannot exist yet.
func (s *ChangeSet) noteCreated(o *resources.Object) {
	switch manifest.Kind(o) {
	case manifest.CRD:
		s.upcoming.absent.Insert(manifest.KindKey(manifest.DefinedKind(o)))
	case manifest.Namespace:
		s.upcoming.absent.Insert(o.Key())
	}
}

// noteChange tells the later rounds of a change that comes before theirs.
func (s *ChangeSet) noteChange(c *Change) {
	s.upcoming.noteChange(c.Desired)
	if !c.Replace {
		return
	}
	s.noteCreated(c.Desired)
	if manifest.Kind(c.Desired) == manifest.CRD {
		s.recreated.Insert(manifest.DefinedKind(c.Desired))
	}
}
