package generated

import (
	"maps"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/manifest/digest"
)

// Some results cannot be read back from the objects: a certificate's CA has lost its key, or a template has hashed
// the text. Such a call is marked as unknown and gets a result that is never deployed. Wherever that result, or what
// the templates make of it, would land, the text that the cluster has is kept.

// keep puts those texts into the fields, and returns them by what they replace.
func (s *settler) keep(t *trace) map[string][]byte {
	kept := map[string][]byte{}
	if !s.Regenerate.All {
		maps.Copy(kept, s.Last.Kept)
	}
	var unknown []*call
	for _, f := range t.fields {
		unknown = append(unknown, s.readKept(f, kept)...)
	}
	for _, c := range unknown {
		c.Unknown = true
	}
	s.giveUpWhatCannotBeKept(t, kept)
	for _, f := range t.fields {
		for i, p := range f.parts {
			if f.isUnknown(p) {
				f.parts[i].text = string(kept[f.keptKey(p)])
			}
		}
		if text := joined(f.parts); text != f.Text {
			f.Set(text)
		}
	}
	for id, c := range s.Last.Calls {
		if c.Unknown && !s.used.Has(id) && len(c.Places) > 0 {
			return kept
		}
	}
	if !slices.ContainsFunc(t.recorder.made, (*call).isUnknown) {
		return nil
	}
	return kept
}

// callsOf returns the calls that a part may come from.
func (f *field) callsOf(p part) []*call {
	if !p.random {
		return nil
	} else if p.call != nil {
		return []*call{p.call}
	}
	if hidden := f.hiddenCalls(); len(hidden) > 0 {
		return hidden
	}
	return f.calls
}

// hiddenCalls returns the calls that a field depends on without showing their results.
func (f *field) hiddenCalls() []*call {
	shown := sets.New[*call]()
	for _, p := range f.parts {
		shown.Insert(p.call)
	}
	return slices.DeleteFunc(slices.Clone(f.calls), shown.Has)
}

func (c *call) isUnknown() bool { return c.Unknown }

func (f *field) isUnknown(p part) bool { return slices.ContainsFunc(f.callsOf(p), (*call).isUnknown) }

// keptKey is the same wherever a long text lands, so that a new field with the same CA gets the kept one.
func (f *field) keptKey(p part) string {
	if len(p.text) < minSearched {
		return digest.Of(p.text, f.place)
	}
	return digest.Of(p.text)
}

// readKept adds what the cluster has in the place of a field's newly drawn parts, and returns their calls.
func (s *settler) readKept(f *field, kept map[string][]byte) (unknown []*call) {
	if f.today == "" {
		return nil
	}
	isDrawn := func(c *call) bool { return c.origin == drawn }
	for i, text := range f.partsToday() {
		p := f.parts[i]
		calls := slices.DeleteFunc(slices.Clone(f.callsOf(p)), func(c *call) bool { return !isDrawn(c) })
		if len(calls) == 0 || text == "" || s.Last.Gives(text) || !sameNames(p.text, text) || !f.hashHolds(p, text) {
			continue
		}
		if _, found := kept[f.keptKey(p)]; !found {
			kept[f.keptKey(p)] = []byte(text)
		}
		unknown = append(unknown, calls...)
		if p.call != nil && p.call.Derived {
			// What it was made of is unknown too.
			unknown = append(unknown, slices.DeleteFunc(f.hiddenCalls(), func(c *call) bool { return !isDrawn(c) })...)
		}
	}
	return unknown
}

// sameNames is false for two certificates that are for different hosts.
func sameNames(wanted, present string) bool {
	a, b := parseCertificate(wanted), parseCertificate(present)
	return a == nil || b == nil ||
		a.Subject.CommonName == b.Subject.CommonName && slices.Equal(a.DNSNames, b.DNSNames) && slices.EqualFunc(a.IPAddresses, b.IPAddresses, net.IP.Equal)
}

// hashHolds is false for a password's hash if the password is known and the text is not its hash.
func (f *field) hashHolds(p part, text string) bool {
	c := p.call
	if c == nil || c.Function != "bcrypt" && c.Function != "htpasswd" ||
		slices.ContainsFunc(f.hiddenCalls(), func(other *call) bool { return other.origin == drawn }) {
		return true
	}
	user, password := p.text[:strings.LastIndexByte(p.text, ':')+1], c.arguments[len(c.arguments)-1].String()
	hash, sameUser := strings.CutPrefix(text, user)
	return sameUser && bcrypt.CompareHashAndPassword([]byte(strings.TrimSpace(hash)), []byte(password)) == nil
}

// giveUpWhatCannotBeKept deploys the results of unknown calls after all, where a kept text would not fit the
// others any more. Unless that was asked for, the plan is then refused.
func (s *settler) giveUpWhatCannotBeKept(t *trace, kept map[string][]byte) {
	related := t.signatures()
	var giveUp func(c *call, why origin)
	giveUp = func(c *call, why origin) {
		if !c.Unknown {
			return
		}
		c.Unknown, c.origin = false, why
		for _, other := range related[c] {
			giveUp(other, why)
		}
		for _, f := range t.landsIn[c] {
			for _, other := range f.hiddenCalls() {
				giveUp(other, why)
			}
		}
	}
	for _, why := range []origin{regenerated, outdated} {
		for _, c := range t.recorder.made {
			// A new certificate needs its CA's key, and a new CA new certificates.
			if c.origin.isNew() && !c.Unknown && (c.origin == regenerated) == (why == regenerated) {
				for _, other := range related[c] {
					giveUp(other, why)
				}
			}
		}
		for _, f := range t.fields {
			for _, p := range f.parts {
				text, found := kept[f.keptKey(p)]
				if f.isUnknown(p) && (why == outdated && !found || why == regenerated && s.isDue(f.calls[0], string(text))) {
					for _, c := range f.callsOf(p) {
						giveUp(c, why)
					}
				}
			}
		}
	}
}

// signatures returns, for each certificate's call, those of its CA and of the certificates that it signed.
func (t *trace) signatures() map[*call][]*call {
	byResult, related := map[string]*call{}, map[*call][]*call{}
	for _, c := range t.recorder.made {
		byResult[c.Result] = c
		if !strings.HasPrefix(c.Function, "genSignedCert") {
			continue
		}
		const caArgument = 4
		if ca := byResult[encode(c.arguments[caArgument].Interface())]; ca != nil {
			related[c], related[ca] = append(related[c], ca), append(related[ca], c)
		}
	}
	return related
}
