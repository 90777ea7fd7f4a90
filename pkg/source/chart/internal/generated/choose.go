package generated

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/pkg/option"
)

// choice is the result that a call is to have. It has none where a new one is due.
type choice struct {
	chartstate.Call
	origin origin
}

// choices holds them by a call's slot.
type choices map[string]choice

// choose finds each call's result. The first render went by the calls' positions, which is only a guess.
func (s *settler) choose(t *trace) (choices, error) {
	chosen := choices{}
	var landing []*call
	for _, c := range t.recorder.made {
		switch volatile := t.isVolatile(c); {
		case s.Regenerate.All || slices.ContainsFunc(t.landsIn[c], s.isToRegenerate):
			chosen[c.slot] = choice{origin: regenerated}
		case volatile && !s.Repeat:
			chosen[c.slot] = choice{origin: regenerated}
		case volatile || len(t.landsIn[c]) == 0:
			chosen[c.slot] = choice{chartstate.Call{Result: c.Result, Arguments: c.Arguments}, recorded}
		default:
			landing = append(landing, c)
		}
	}
	isOpen := func(c *call) bool { _, done := chosen[c.slot]; return !done }
	s.chooseByPlace(landing, chosen, recorded)
	if err := s.readExisting(t, func(f *field) bool { return slices.ContainsFunc(f.calls, isOpen) }); err != nil {
		return nil, err
	}
	shifted := false
	for _, c := range landing {
		if isOpen(c) {
			shifted = !s.chooseByExisting(t, c, chosen) || shifted
		}
	}
	s.chooseByPlace(landing, chosen, revived)
	for _, c := range landing {
		if earlier := s.Last.Calls[c.id]; isOpen(c) && !shifted && s.isUnplaced(c) && !earlier.Unknown && !s.wasPrinted(earlier) {
			s.take(c, c.id, chosen, revived)
		}
		s.renewIfExpiring(c, chosen)
	}
	return chosen, nil
}

func (s *settler) isToRegenerate(f *field) bool {
	return s.Regenerate.Has(f.object.GetName(), f.path)
}

// chooseByPlace gives the open calls the results of those in their places: the recorded ones, or else the retired ones.
func (s *settler) chooseByPlace(calls []*call, chosen choices, from origin) {
	ids := map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(s.Last.Calls)) {
		if earlier := s.Last.Calls[id]; earlier.Retired == (from == revived) {
			for _, place := range earlier.Places {
				ids[place] = id
			}
		}
	}
	for precision := alone; precision < precisions; precision++ {
		for _, c := range calls {
			for _, place := range c.places[precision] {
				if _, done := chosen[c.slot]; !done && ids[place] != "" && !s.used.Has(ids[place]) {
					s.take(c, ids[place], chosen, from)
				}
			}
		}
	}
}

func (s *settler) take(c *call, id string, chosen choices, from origin) {
	earlier := s.Last.Calls[id]
	if earlier.Arguments == "" {
		earlier.Arguments = c.Arguments // it is in the id
	}
	s.used.Insert(id)
	chosen[c.slot] = choice{earlier, from}
	switch {
	case c.Derived || earlier.Function == c.Function && earlier.Arguments == c.Arguments:
	case isText(c.Function):
		s.remarks = append(s.remarks, fmt.Sprintf("%s now asks for another kind of random text; the present one stays, and %s makes it anew", c.file(), option.RegenerateKeys))
	default:
		chosen[c.slot] = choice{origin: outdated}
	}
}

// isUnplaced reports whether a call's position has a recorded result without places, as all have in a release that was not traced.
func (s *settler) isUnplaced(c *call) bool {
	earlier, found := s.Last.Calls[c.id]
	return found && len(earlier.Places) == 0 && earlier.Result == c.Result && !s.used.Has(c.id)
}

// chooseByExisting looks for a call's result in the objects that exist. It reports false if they hold another one than its position gives.
func (s *settler) chooseByExisting(t *trace, c *call, chosen choices) bool {
	texts, exists := t.textsToday(c)
	switch {
	case s.isUnplaced(c) && s.Last.Calls[c.id].Unknown:
		// Checksums were made with this result, and what it stands for is read again.
		s.take(c, c.id, chosen, drawn)
		return true
	case s.isUnplaced(c) && slices.ContainsFunc(t.landsIn[c], func(f *field) bool { return f.Text == f.today }),
		s.isUnplaced(c) && len(texts) > 0 && slices.Contains(textsOf(c.Call), texts[0]):
		s.take(c, c.id, chosen, recorded)
		return true
	case len(texts) == 0 || s.Last.Gives(texts[0]) || !utf8.ValidString(texts[0]):
	case isText(c.Function):
		chosen[c.slot] = choice{chartstate.Call{Result: encode(texts[0])}, readBack}
	case c.Function == "genPrivateKey":
		chosen[c.slot] = choice{chartstate.Call{Result: encode(strings.TrimSpace(texts[0]) + "\n")}, readBack}
	}
	return !exists
}

// textsToday returns what stands in the cluster where a call's result is shown, in Secrets first, and whether any of its fields exists.
func (t *trace) textsToday(c *call) (texts []string, exists bool) {
	for _, f := range t.landsIn[c] {
		if f.today == "" {
			continue
		}
		exists = true
		for i, text := range f.partsToday() {
			switch {
			case text == "" || f.parts[i].call != c:
			case f.inSecret():
				texts = slices.Insert(texts, 0, text)
			default:
				texts = append(texts, text)
			}
		}
	}
	return texts, exists
}

// partsToday returns what stands in the cluster for each part of a field, unless that is another item's.
func (f *field) partsToday() []string {
	if f.found == nil {
		f.found = findParts(f.parts, f.today)
		for i, p := range f.parts {
			if p.random && !slices.ContainsFunc(f.callsOf(p), f.hadOwnersOf) {
				f.found[i] = ""
			}
		}
	}
	return f.found
}

// renewIfExpiring drops a certificate that is due. What a CA signed follows it, since the CA is an argument of that call.
func (s *settler) renewIfExpiring(c *call, chosen choices) {
	if earlier := chosen[c.slot]; !earlier.Unknown && s.isDue(c, certificateOf(earlier.Call).Cert) {
		chosen[c.slot] = choice{origin: regenerated}
	}
}

// isDue reports whether a text is a certificate that is due for renewal, and then says so in the plan.
func (s *settler) isDue(c *call, text string) bool {
	due := nearExpiry(text, s.Now)
	if s.Inherit {
		return false
	} else if due != nil {
		s.remarks = append(s.remarks, fmt.Sprintf("the certificate %q of %s expires on %s, so it is made anew",
			due.Subject.CommonName, c.file(), due.NotAfter.Format(time.DateOnly)))
	}
	return due != nil
}

// give sets a call's result to the chosen one. It leaves it empty if that was made for other arguments.
func (ch choice) give(c *call) {
	c.Result, c.Unknown, c.origin, c.was = ch.Result, ch.Unknown, ch.origin, ch.Call
	if c.Derived && ch.Result != "" && ch.Arguments != c.Arguments {
		c.Result, c.Unknown = "", false
		if ch.origin == recorded {
			c.origin = followed
		}
	}
}

// adopt reports whether the render already has the chosen results, and then notes where they came from.
func (t *trace) adopt(chosen choices) bool {
	settled := make([]call, len(t.recorder.made))
	for i, c := range t.recorder.made {
		settled[i] = *c
		if chosen[c.slot].give(&settled[i]); settled[i].Result == "" && c.origin == drawn {
			settled[i].Result = c.Result
		} else if settled[i].Result != c.Result {
			return false
		}
	}
	for i, c := range t.recorder.made {
		*c = settled[i]
	}
	return true
}

// replacing returns a Recorder for the render that has the chosen results.
func (t *trace) replacing(chosen choices) *Recorder {
	first, earlier := t.bySlot(), t.recorder.earlier
	if slices.ContainsFunc(t.fields, func(f *field) bool { return f.inSecret() && chosen[f.calls[0].slot].origin == regenerated }) {
		earlier = nil // all checksums follow the Secrets from now on
	}
	return newRecorder(earlier, t.recorder.recordsTime, func(c *call) {
		// A key takes long to make, so one that the first render made serves again.
		if chosen[c.slot].give(c); c.Result == "" && first[c.slot] != nil && first[c.slot].origin == drawn && first[c.slot].id == c.id {
			c.Result = first[c.slot].Result
		}
	})
}
