// Package generated gives the values that a chart makes at random a life beyond one render.
//
// A value belongs to where it lands: an object and a field. [Settle] renders, traces where each random call
// lands, and gives the call the result that its place had. It takes that from the last release or else from
// the object in the cluster. What it cannot keep it reports, for the plan's guard to refuse.
package generated

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// Input is a chart with its values, and what went before.
type Input struct {
	// Render renders the chart. The objects of its last call are the result.
	Render func(context.Context, *Recorder) ([]*resources.Object, error)
	// Probe renders it only for comparing; with later, as the revision after.
	Probe func(_ context.Context, _ *Recorder, later bool) ([]*resources.Object, error)
	// Existing returns what a rendered object is today, or nil. It is called concurrently.
	Existing func(*resources.Object) (*resources.Object, error)
	// Key returns a rendered object's key, with its namespace.
	Key func(*resources.Object) resources.Key
	// CountsRevisions means that the templates may use the revision's number.
	CountsRevisions bool

	// Last is the last release. It is empty if there is none.
	Last *chartstate.Release
	// Repeat renders that revision again, so even the values that each revision makes anew stay.
	Repeat bool
	// Inherit only finds out what the objects hold, so it records no new value.
	Inherit    bool
	Regenerate chartstate.Regenerate
	Now        time.Time
}

// Result is a render with lasting values.
type Result struct {
	// Others are the objects as other random values would make them, or nil.
	Others    []*resources.Object
	Calls     map[string]chartstate.Call
	Kept      map[string][]byte
	Generated []chartstate.Generated
	Remarks   []string
}

type settler struct {
	Input
	// used holds the ids of the recorded calls that are in use again.
	used    sets.Set[string]
	remarks []string
}

// Settle renders a chart so that each place has the generated value that it had.
func Settle(ctx context.Context, in Input) (*Result, error) {
	s := &settler{Input: in, used: sets.New[string]()}
	t, err := s.renderByPosition(ctx, nil)
	if err != nil {
		return nil, err
	}
	chosen, err := s.choose(t)
	if err != nil {
		return nil, err
	}
	if !t.adopt(chosen) {
		if t, err = s.renderAndTrace(ctx, t.replacing(chosen)); err != nil {
			return nil, err
		}
	}
	if err := s.readExisting(t, func(f *field) bool { return slices.ContainsFunc(f.calls, f.isNew) }); err != nil {
		return nil, err
	}
	kept := s.keep(t)
	return &Result{Others: t.others, Calls: s.record(t), Kept: kept, Generated: s.judge(t), Remarks: s.remarks}, nil
}

// renderByPosition is the first render. clock holds the slots of the calls of now that are known to make no password.
func (s *settler) renderByPosition(ctx context.Context, clock sets.Set[string]) (*trace, error) {
	replayed := maps.Clone(s.Last.Calls)
	maps.DeleteFunc(replayed, func(_ string, c chartstate.Call) bool {
		return s.Regenerate.All || !s.Repeat && (c.Volatile || c.InName)
	})
	recorder := Replay(replayed)
	recorder.recordsTime = func(c *call) bool { return !clock.Has(c.slot) }
	t, err := s.renderAndTrace(ctx, recorder)
	if err == nil && clock == nil && len(t.clockCalls()) > 0 {
		return s.renderByPosition(ctx, t.clockCalls())
	}
	return t, err
}

func (s *settler) renderAndTrace(ctx context.Context, recorder *Recorder) (*trace, error) {
	objects, err := s.Render(ctx, recorder)
	if err != nil || len(recorder.made) == 0 {
		return &trace{recorder: recorder, objects: objects}, err
	}
	t := s.trace(ctx, recorder, objects)
	s.findPlaces(ctx, t)
	return t, context.Cause(ctx)
}

// readExisting finds out what the objects of some fields are today.
func (s *settler) readExisting(t *trace, wanted func(*field) bool) error {
	unread := slices.DeleteFunc(t.byObject(), func(fields []*field) bool { return fields[0].isRead || !slices.ContainsFunc(fields, wanted) })
	return cluster.First(cluster.Each(unread, func(_ int, fields []*field) error {
		existing, err := s.Existing(fields[0].object)
		if err != nil {
			return fields[0].object.Errorf("reading its live values: %w", err)
		}
		findToday(fields, manifest.Scalars(existing))
		return nil
	}))
}

// record returns the calls to store. A value outlasts its use: a database that is turned off and on again finds its password.
func (s *settler) record(t *trace) map[string]chartstate.Call {
	calls, taken, results := map[string]chartstate.Call{}, sets.New[string](), sets.New[string]()
	for _, c := range t.recorder.made {
		results.Insert(c.Result)
		c.Volatile = t.isVolatile(c)
		if c.InName = c.Volatile && t.inNames.Has(c); s.Inherit && c.origin.isNew() && !c.Unknown {
			continue
		}
		if !c.Volatile {
			c.Places = slices.Concat(c.places[:]...)
			taken.Insert(c.Places...)
		}
		calls[c.id] = c.Call
	}
	for id, c := range s.Last.Calls {
		switch {
		case s.Regenerate.All || s.used.Has(id) || c.Volatile || c.InName || taken.HasAny(c.Places...):
		case len(c.Places) > 0:
			c.Retired = true
			calls[chartstate.RetiredID(c)] = c
		case t.recorder.byID[id] == nil && !c.Derived && !results.Has(c.Result) && !s.wasPrinted(c):
			calls[id] = c
		}
	}
	return calls
}

// wasPrinted reports whether the last release shows a result. One without places then belongs to wherever that was.
func (s *settler) wasPrinted(c chartstate.Call) bool {
	if s.Last.Output == nil {
		return false
	}
	for _, text := range textsOf(c) {
		for _, file := range s.Last.Output.Files {
			if strings.Contains(file, text) || strings.Contains(file, base64.RawStdEncoding.EncodeToString([]byte(text[:len(text)/3*3]))) {
				return true
			}
		}
	}
	return false
}

// isNew reports whether the last deploy did not have a call's result in this field.
func (f *field) isNew(c *call) bool {
	return c.origin != recorded && c.origin != followed || len(c.was.Places) > 0 && !slices.Contains(c.was.Places, f.place)
}
