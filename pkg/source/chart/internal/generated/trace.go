package generated

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

const namePath = "metadata.name"

// field is a scalar of a rendered object that depends on random calls.
type field struct {
	object *resources.Object
	index  int
	path   string
	// place fingerprints the object and the path.
	place string
	manifest.Scalar
	// other is its text with other results for all calls, if that is known.
	other string
	parts []part
	calls []*call
	// item is zero unless the path has a position.
	item item

	// today and itemToday are what the cluster has, if isRead. found holds that for each part, once it is needed.
	today, itemToday string
	found            []string
	// isMatched means that it is certain which live field this one is, or that it is an item more in a list.
	isRead, isMatched bool
}

func (f *field) inSecret() bool {
	return manifest.Kind(f.object) == manifest.Secret && strings.HasPrefix(f.path, "data.")
}

// trace is a render, with where each of its calls lands. A pod template's
// annotations are left out: what lands there only restarts pods.
type trace struct {
	recorder *Recorder
	objects  []*resources.Object
	// others are the objects that other results give, or nil if the chart does not render with those.
	others []*resources.Object
	// fields are in the order of the objects. An object's name is none of them: its calls are in inNames.
	fields  []*field
	inNames sets.Set[*call]
	landsIn map[*call][]*field
}

// trace renders once more, with another result for every call, which shows the fields that depend on any.
// Most of them hold a result as it is. For the rest it takes some more renders to tell which call it was.
func (s *settler) trace(ctx context.Context, recorder *Recorder, objects []*resources.Object) *trace {
	t := &trace{recorder: recorder, objects: objects, inNames: sets.New[*call](), landsIn: map[*call][]*field{}}
	t.others = s.probe(ctx, t, recorder.made)
	all := t.dependentFields(newFinder(recorder.made))
	seen := sets.New[*call]()
	var unexplained []*field
	for _, f := range all {
		if seen.Insert(f.calls...); len(f.calls) == 0 {
			unexplained = append(unexplained, f)
		}
	}
	hidden := slices.DeleteFunc(slices.Clone(recorder.made), seen.Has)
	shown := slices.DeleteFunc(slices.Clone(recorder.made), func(c *call) bool { return !seen.Has(c) })
	if len(recorder.made) == 1 {
		suspects{recorder.made, all}.convict()
	} else if !convictBySpelling(hidden, all) {
		s.bisect(ctx, t, suspects{hidden, all}, suspects{shown, unexplained})
	}
	for _, f := range slices.DeleteFunc(all, func(f *field) bool { return len(f.calls) == 0 }) {
		if f.path == namePath {
			t.inNames.Insert(f.calls...)
			continue
		}
		t.fields = append(t.fields, f)
		for _, c := range f.calls {
			t.landsIn[c] = append(t.landsIn[c], f)
		}
	}
	return t
}

// probe renders with other results for some calls, and for those that derive from them.
// It returns nil if that fails or gives other objects.
func (s *settler) probe(ctx context.Context, t *trace, changed []*call) []*resources.Object {
	bySlot, isChanged := t.bySlot(), sets.New(changed...)
	var probe *Recorder
	probe = newRecorder(t.recorder.earlier, t.recorder.recordsTime, func(c *call) {
		switch same := bySlot[c.slot]; {
		case same == nil:
		case isChanged.Has(same) || c.Derived && c.Arguments != same.Arguments:
			c.Result = probe.otherResult(c, same.Call)
		default:
			c.Result = same.Result
		}
	})
	objects, err := s.Probe(ctx, probe, false)
	if err != nil || len(objects) != len(t.objects) {
		return nil
	}
	return objects
}

func (t *trace) bySlot() map[string]*call {
	calls := make(map[string]*call, len(t.recorder.made))
	for _, c := range t.recorder.made {
		calls[c.slot] = c
	}
	return calls
}

// dependentFields returns the fields that differ in the other render, each with the calls whose results it shows.
func (t *trace) dependentFields(results finder) (fields []*field) {
	for i, o := range t.objects {
		var others map[string]manifest.Scalar
		if t.others != nil {
			if reflect.DeepEqual(o.Object, t.others[i].Object) {
				continue
			}
			others = manifest.Scalars(t.others[i])
		}
		scalars := manifest.Scalars(o)
		for _, path := range slices.Sorted(maps.Keys(scalars)) {
			other, found := others[path]
			f := &field{object: o, index: i, path: path, Scalar: scalars[path], other: other.Text}
			if f.Text == f.other || IsPodAnnotation(o, path) {
				continue
			}
			f.parts = results.split(f.Text, f.other, found)
			for _, p := range f.parts {
				if p.call != nil {
					f.calls = append(f.calls, p.call)
				}
			}
			f.calls = distinct(f.calls)
			// Without the other render, any of a Secret's values may be a generated one.
			if len(f.calls) > 0 || found || f.inSecret() {
				fields = append(fields, f)
			}
		}
	}
	return fields
}

// IsPodAnnotation reports whether a path of [manifest.Scalars] leads to an annotation of a pod's template.
func IsPodAnnotation(o *resources.Object, path string) bool {
	return strings.Contains(path, "emplate.metadata.annotations.") || strings.Contains(path, "podMetadata.annotations.") ||
		strings.Contains(path, "podAnnotations.") || manifest.Kind(o) == manifest.Pod && strings.HasPrefix(path, "metadata.annotations.")
}

// suspects are calls, and the fields that may depend on one of them.
type suspects struct {
	calls  []*call
	fields []*field
}

func (g suspects) convict() {
	for _, f := range g.fields {
		f.calls = distinct(append(f.calls, g.calls...))
	}
}

// convictBySpelling spares the renders where each field differs in the probe by just the text of one of the calls,
// in any case and however short, as with `randAlphaNum 5 | lower`. Otherwise it changes nothing, and reports false.
func convictBySpelling(calls []*call, fields []*field) bool {
	var found []suspects
	for _, f := range fields {
		spelt := slices.DeleteFunc(slices.Clone(calls), func(c *call) bool {
			text := strings.ToLower(textOf(c.Call))
			return !isText(c.Function) || strings.ReplaceAll(strings.ToLower(f.Text), text, strings.Map(otherCharacter, text)) != strings.ToLower(f.other)
		})
		if len(spelt) != 1 {
			return false
		}
		found = append(found, suspects{spelt, []*field{f}})
	}
	for _, g := range found {
		g.convict()
	}
	return true
}

// bisect finds out which fields depend on which calls. Groups that have no field in common are tried in
// one render, so the number of renders grows with the logarithm of the number of calls.
func (s *settler) bisect(ctx context.Context, t *trace, groups ...suspects) {
	groups = slices.DeleteFunc(groups, func(g suspects) bool { return len(g.calls) == 0 || len(g.fields) == 0 })
	for len(groups) > 0 && ctx.Err() == nil {
		var together, later []suspects
		var calls []*call
		taken := sets.New[*field]()
		for _, g := range groups {
			if taken.HasAny(g.fields...) {
				later = append(later, g)
				continue
			}
			taken.Insert(g.fields...)
			together, calls = append(together, g), append(calls, g.calls...)
		}
		differs := comparer(s.probe(ctx, t, calls))
		for _, g := range together {
			g.fields = slices.DeleteFunc(slices.Clone(g.fields), func(f *field) bool { return !differs(f, g.calls) })
			switch half := len(g.calls) / 2; {
			case len(g.fields) == 0:
			case half == 0:
				g.convict()
			default:
				later = append(later, suspects{g.calls[:half], g.fields}, suspects{g.calls[half:], g.fields})
			}
		}
		groups = later
	}
}

// comparer returns a function that tells whether a field differs in a probe with other results for some calls.
func comparer(probed []*resources.Object) func(*field, []*call) bool {
	scalars := map[int]map[string]manifest.Scalar{}
	return func(f *field, calls []*call) bool {
		if probed == nil {
			// The safe guess is that a call reaches each key of the Secrets in its own file.
			return f.inSecret() && slices.ContainsFunc(calls, func(c *call) bool { return strings.Contains(f.object.Source.File, c.file()) })
		}
		if scalars[f.index] == nil {
			scalars[f.index] = manifest.Scalars(probed[f.index])
		}
		return scalars[f.index][f.path].Text != f.Text
	}
}

func distinct(calls []*call) []*call {
	seen := sets.New[*call]()
	return slices.DeleteFunc(calls, func(c *call) bool {
		defer seen.Insert(c)
		return seen.Has(c)
	})
}

// isVolatile reports whether a call is there to make a new object or to restart pods, so that each revision needs another result.
func (t *trace) isVolatile(c *call) bool {
	if t.others == nil || c.checksum || !isText(c.Function) && c.Function != "randInt" && c.Function != "shuffle" {
		return false
	}
	// A password stays even if an object is named after it.
	return len(t.landsIn[c]) == 0 || t.inNames.Has(c) && !slices.ContainsFunc(t.landsIn[c], (*field).inSecret)
}
