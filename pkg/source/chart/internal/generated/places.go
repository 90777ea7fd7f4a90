package generated

import (
	"context"
	"slices"

	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/pkg/resources"
)

// A place is a fingerprint of where a call lands. A field may hold several results, as a list of users does, so
// each landing has several places, which are tried in this order. All but the first are unique to one call.
const (
	// inField only tells which fields a result was in.
	inField = iota
	// alone is a field that holds no other result of the call's sort.
	alone
	// inDocument is a field and a path in the YAML or JSON that it holds.
	inDocument
	// afterLabel is a field and the text that names the result on its line.
	afterLabel
	// betweenLines is a field and enough lines around the result to tell it from the others.
	betweenLines
	// byNumber is a field with all of its fixed text, and the result's number in it.
	byNumber
	precisions
)

// findPlaces gives each field and each call its places.
func (s *settler) findPlaces(ctx context.Context, t *trace) {
	// claims holds the call of each place, or nil if several have it.
	claims := map[string]*call{}
	add := func(c *call, precision int, where ...any) {
		place := digest.Of(append(where, precision)...)
		c.places[precision] = append(c.places[precision], place)
		if other, taken := claims[place]; taken && other != c {
			c = nil
		}
		claims[place] = c
	}
	names := s.lastingNames(ctx, t)
	t.describeItems()
	for _, f := range t.fields {
		key := s.Key(f.object)
		key.Name = names[f.index]
		f.place = digest.Of(key.String(), shapeOf(f.path), f.item.values, f.item.number)
		fixed, shown := digest.Of(textsOfParts(f.parts, false)), map[*call]bool{}
		for i, marks := range landmarks(f.parts) {
			if c := f.parts[i].call; c != nil && !shown[c] {
				shown[c] = true
				where := digest.Of(f.place, f.ownersOf(c))
				add(c, alone, where, sortOf(c))
				for _, mark := range marks {
					add(c, mark.precision, where, sortOf(c), mark.text)
				}
				add(c, byNumber, where, sortOf(c), fixed, i)
			}
		}
		numbers := map[string]int{}
		for _, c := range f.calls {
			if c.places[inField] = append(c.places[inField], f.place); !shown[c] {
				numbers[c.Function]++
				where := digest.Of(f.place, f.ownersOf(c))
				add(c, alone, where, sortOf(c), "hidden")
				add(c, byNumber, where, c.Function, fixed, numbers[c.Function], len(f.calls))
			}
		}
	}
	for _, c := range t.recorder.made {
		for precision := alone; precision < precisions; precision++ {
			c.places[precision] = slices.DeleteFunc(c.places[precision], func(place string) bool { return claims[place] != c })
		}
	}
}

// sortOf is the same for functions whose results can stand for each other.
func sortOf(c *call) string {
	if isText(c.Function) {
		return "text"
	}
	return c.Function
}

// lastingNames returns each object's name without the part that is random or counts the revisions.
func (s *settler) lastingNames(ctx context.Context, t *trace) []string {
	var later []*resources.Object
	if s.CountsRevisions && len(t.fields) > 0 {
		later, _ = s.Probe(ctx, Replay(t.recorder.Calls()), true) // if it fails, the names count as they are
	}
	names := make([]string, len(t.objects))
	for i, o := range t.objects {
		names[i] = o.GetName()
		for _, others := range [][]*resources.Object{t.others, later} {
			if len(others) == len(t.objects) && others[i].GetName() != o.GetName() {
				start, _ := differingWords(o.GetName(), others[i].GetName())
				names[i] = names[i][:min(start, len(names[i]))]
			}
		}
	}
	return names
}
