package render

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/resources"
)

// regenerateLookups is for a chart that keeps a password by looking it up. It returns answers in
// which each key that is to be made anew has the value that a first install would give it.
func (r *renderer) regenerateLookups(ctx context.Context, p pass, last *chartstate.Release, keys []string) (map[string]chartstate.Lookup, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	p.calls = last.Calls
	out, err := r.render(ctx, p)
	if err != nil {
		return nil, err
	}
	isWanted := func(o *resources.Object, key string) bool { return slices.Contains(keys, o.GetName()+"/"+key) }
	p.lookups, p.calls, p.install = map[string]chartstate.Lookup{}, nil, true
	for _, found := range out.answers.given {
		for _, live := range found {
			for key := range redact.SecretData(live) {
				if isWanted(live, key) {
					p.lookups[lookupKey(cluster.RefTo(live))] = chartstate.Lookup{Manifest: live.Object}
				}
			}
		}
	}
	if len(p.lookups) == 0 {
		return nil, nil
	}
	if out, err = r.render(ctx, p); err != nil {
		return nil, fmt.Errorf("rendering as a first install, for %s: %w", option.RegenerateKeys, err)
	}
	answers := map[string]chartstate.Lookup{}
	for _, o := range out.objects {
		id := lookupKey(refIn(r.target.Namespace, o))
		if hidden, found := p.lookups[id]; found {
			answer := resources.New(hidden.Manifest).Clone()
			replaceKeys(answer, o, isWanted)
			answers[id] = chartstate.Lookup{Answer: answer.Object, Manifest: hidden.Manifest}
		}
	}
	return answers, nil
}

// replaceKeys gives the wanted keys of a Secret the values of another. A certificate, its key and its CA only fit together.
func replaceKeys(secret, other *resources.Object, isWanted func(*resources.Object, string) bool) {
	isPEM := func(text string) bool { return strings.HasPrefix(text, "-----BEGIN") }
	data, allPEM := redact.SecretData(other), false
	for key, text := range data {
		allPEM = allPEM || isWanted(secret, key) && isPEM(text)
	}
	scalars := manifest.Scalars(secret)
	for key, text := range data {
		if scalar, found := scalars["data."+key]; found && (isWanted(secret, key) || allPEM && isPEM(text)) {
			scalar.Set(text)
		}
	}
}

// checkRegenerated refuses a key that holds no generated value, before or after. It is most likely misspelt.
func (r *renderer) checkRegenerated(release, last *chartstate.Release) error {
	var known []string
	for _, g := range slices.Concat(release.Generated, last.Generated) {
		if key, isData := strings.CutPrefix(g.Path, "data."); isData {
			known = append(known, g.Name+"/"+key)
		}
	}
	slices.Sort(known)
	for _, key := range release.Regenerate.Keys {
		// A release that was not traced does not tell which keys the chart drops.
		if !slices.Contains(known, key) && (last.Traced || !strings.Contains(key, "/")) {
			return fmt.Errorf("chart %s generates no value for the key %q; it does for: %s",
				r.chart.Name(), key, strings.Join(slices.Compact(known), ", "))
		}
	}
	return nil
}
