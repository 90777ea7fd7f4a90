package generated

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/redact"
)

// judge describes each field that holds a generated value.
func (s *settler) judge(t *trace) (all []chartstate.Generated) {
	recordedIn, digests := map[string][]chartstate.Call{}, map[chartstate.Field]string{}
	for _, c := range s.Last.Calls {
		for _, place := range c.Places {
			recordedIn[place] = append(recordedIn[place], c)
		}
	}
	for _, earlier := range s.Last.Generated {
		digests[earlier.Field] = earlier.Digest
	}
	for _, f := range t.fields {
		calls := slices.DeleteFunc(slices.Clone(f.calls), func(c *call) bool { return c.Volatile })
		if len(calls) == 0 {
			continue
		}
		g := chartstate.Generated{Field: chartstate.FieldOf(s.Key(f.object), f.path), Digest: t.sourceDigest(f)}
		if !slices.ContainsFunc(calls, func(c *call) bool { return c.origin == regenerated }) {
			g.Drawn = slices.ContainsFunc(calls, (*call).isUnasked)
			rewritten := digests[g.Field] != "" && g.Digest != "" && digests[g.Field] != g.Digest && !slices.ContainsFunc(calls, f.isNew)
			g.Replaces = rewritten || f.replacesPart() || g.Drawn && s.mayReplace(f, recordedIn[f.place])
		}
		all = append(all, g)
	}
	for _, c := range t.recorder.made {
		if made := parseCertificate(certificateOf(c.Call).Cert); made != nil && c.origin == followed && !sameNames(certificateOf(c.was).Cert, certificateOf(c.Call).Cert) {
			s.remarks = append(s.remarks, fmt.Sprintf("the certificate %q of %s is made anew, since its names change", made.Subject.CommonName, c.file()))
		}
	}
	return all
}

// isUnasked reports whether a new result will be deployed that nobody has asked for.
func (c *call) isUnasked() bool { return (c.origin == drawn || c.origin == outdated) && !c.Unknown }

// replacesPart reports whether the cluster has another text in the place of a result that is new to the field.
func (f *field) replacesPart() bool {
	if f.today == "" {
		return false
	}
	// A known value may replace a fixed text, as when a pod is now told the password. In a Secret that text may be a password itself.
	counts := func(c *call) bool { return !c.Volatile && f.isNew(c) && (c.origin != recorded || f.inSecret()) }
	for i, text := range f.partsToday() {
		if p := f.parts[i]; text != "" && text != p.text && slices.ContainsFunc(f.callsOf(p), counts) {
			return true
		}
	}
	return false
}

// mayReplace is for a field that gains a new value in a place that the cluster's text does not seem to have. That
// is safe only if the field loses no generated value. Where the last release did not know them all, any word may be one.
func (s *settler) mayReplace(f *field, recorded []chartstate.Call) bool {
	text := joined(f.parts)
	isLost := func(c chartstate.Call) bool {
		stays := func(other *call) bool { return other.was.Result == c.Result }
		return !c.Retired && !slices.ContainsFunc(f.calls, stays) && (textOf(c) == "" || !strings.Contains(text, textOf(c)))
	}
	losesWord := !s.Last.Traced && !sets.New(redact.Words(text)...).HasAll(redact.Words(f.today)...)
	return losesWord || !f.isMatched || slices.ContainsFunc(recorded, isLost)
}

// sourceDigest fingerprints a Secret's value that is made of results which are shown nowhere, and nothing for other fields.
// Such a value is the password itself, so the templates must not make something else of the same results.
func (t *trace) sourceDigest(f *field) string {
	isShown := func(c *call) bool {
		return c.Derived || slices.ContainsFunc(t.landsIn[c], func(other *field) bool {
			return slices.ContainsFunc(other.parts, func(p part) bool { return p.call == c })
		})
	}
	if !f.inSecret() || slices.ContainsFunc(f.calls, isShown) {
		return ""
	}
	return digest.Of(textsOfParts(f.parts, true))
}
