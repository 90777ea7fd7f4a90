package chart

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/source"
)

// A call becomes another when its file, its arguments or its place changes, and a
// Secret's key then gets another random value although nobody asked for one.

// secretKey is a key of the Secret at an index of a render's objects.
type secretKey struct {
	object int
	key    string
}

// keyChange is a key of an existing Secret that is about to get another value.
type keyChange struct {
	secretKey
	from, to string
}

// guardSecrets keeps the values that came from Helm, and tells of the other random values
// that are replaced. p is the pass that gave rendered. Expiring certificates have their own remark.
func (r *renderer) guardSecrets(ctx context.Context, p pass, rendered *source.Rendered, expiring map[string]*x509.Certificate) (*source.Rendered, error) {
	earlier := p.calls
	if len(earlier) == 0 {
		return rendered, nil
	}
	changes, err := r.changedKeys(ctx, rendered)
	if err != nil || len(changes) == 0 {
		return rendered, err
	}
	fresh := slices.DeleteFunc(freshCalls(earlier, rendered.Release.Calls), func(id string) bool { return expiring[id] != nil })
	p.calls = maps.Clone(rendered.Release.Calls)
	if heirs := r.heirs(ctx, p, earlier, fresh, changes); len(heirs) > 0 {
		maps.Copy(p.calls, earlier)
		maps.Copy(p.calls, heirs)
		if rendered, err = r.renderRelease(ctx, p, false); err != nil {
			return nil, err
		}
		if changes, err = r.changedKeys(ctx, rendered); err != nil {
			return nil, err
		}
		p.calls = rendered.Release.Calls
	}
	renewed, err := r.keysMadeBy(ctx, p, fresh)
	for _, c := range changes {
		// If the render cannot tell, each changed key may be one.
		if err != nil || renewed.Has(c.secretKey) || c.swapsResult(earlier, p.calls) {
			rendered.Remarks = append(rendered.Remarks, fmt.Sprintf(
				"the key %s of secret/%s gets another random value, without --regenerate; whatever still uses the old one will fail",
				c.key, rendered.Objects[c.object].GetName()))
		}
	}
	return rendered, context.Cause(ctx)
}

func (r *renderer) changedKeys(ctx context.Context, rendered *source.Rendered) (changes []keyChange, _ error) {
	for i, o := range rendered.Objects {
		data := secretData(o)
		if len(data) == 0 {
			continue
		}
		existing, err := r.existing(ctx, o)
		if err != nil {
			return nil, o.Errorf("reading its live values: %w", err)
		}
		before := secretData(existing)
		for _, key := range slices.Sorted(maps.Keys(data)) {
			if before[key] != "" && before[key] != data[key] {
				changes = append(changes, keyChange{secretKey{i, key}, before[key], data[key]})
			}
		}
	}
	return changes, nil
}

// freshCalls returns the calls that were not replayed. It leaves out those that only follow
// their arguments, such as the hash of a password that the user changed.
func freshCalls(earlier, calls map[string]source.Call) (ids []string) {
	known := sets.New[[2]string]()
	for id, call := range earlier {
		known.Insert([2]string{fileOf(id), call.Function})
	}
	for _, id := range slices.Sorted(maps.Keys(calls)) {
		call := calls[id]
		if _, replayed := earlier[id]; !replayed && (!call.Derived || !known.Has([2]string{fileOf(id), call.Function})) {
			ids = append(ids, id)
		}
	}
	return ids
}

// heirs returns the fresh calls that would replace a value of Helm's, each with that value as its result or else as unknown.
func (r *renderer) heirs(ctx context.Context, p pass, earlier map[string]source.Call, fresh []string, changes []keyChange) map[string]source.Call {
	inherited := selectCalls(earlier, func(_ string, call source.Call) bool { return call.Inherited })
	unknown := selectCalls(earlier, func(_ string, call source.Call) bool { return call.Unknown })
	changes = slices.DeleteFunc(slices.Clone(changes), func(c keyChange) bool {
		return resultsIn(c.from, inherited).Len() == 0 && (len(unknown) == 0 || resultsIn(c.from, earlier).Len() > 0)
	})
	if len(changes) == 0 {
		return nil
	}
	heirs := map[string]source.Call{}
	for _, id := range fresh {
		keys, _ := r.keysMadeBy(ctx, p, []string{id}) // without an answer, the plan warns
		for _, c := range changes {
			if !keys.Has(c.secretKey) || heirs[id].Inherited {
				continue
			}
			call, recovered := recoverCalls(p.calls, c.to, c.from)[id]
			if !recovered {
				call = p.calls[id]
				call.Unknown = true
			}
			heirs[id] = call
		}
	}
	return heirs
}

// swapsResult reports whether a key loses a recorded result and gains another.
func (c keyChange) swapsResult(earlier, calls map[string]source.Call) bool {
	from, to := resultsIn(c.from, earlier), resultsIn(c.to, calls)
	return from.Difference(to).Len() > 0 && to.Difference(from).Len() > 0
}

// resultsIn returns the results that a text holds, in any spelling that masking finds. Derived ones do not count.
func resultsIn(text string, calls map[string]source.Call) sets.Set[string] {
	found := sets.New[string]()
	for _, call := range calls {
		result := cmp.Or(textOf(call), certificateOf(call).Cert)
		if call.Derived || len(result) < minRecoverable {
			continue
		}
		// Masking also finds single lines, and all PEM texts share their first.
		spelled := !strings.Contains(result, "\n") && redact.New([]redact.Value{{Text: result, Random: true}}).Text(text) != text
		if spelled || strings.Contains(text, strings.TrimSpace(result)) {
			found.Insert(result)
		}
	}
	return found
}

// keysMadeBy draws some calls again, and returns the keys of Secrets that change with them.
func (r *renderer) keysMadeBy(ctx context.Context, p pass, ids []string) (sets.Set[secretKey], error) {
	keys := sets.New[secretKey]()
	if len(ids) == 0 {
		return keys, nil
	}
	one, err := r.render(ctx, p)
	if err != nil {
		return nil, err
	}
	p.calls = selectCalls(one.calls, func(id string, _ source.Call) bool { return !slices.Contains(ids, id) })
	for range redraws {
		other, err := r.render(ctx, p)
		if err != nil {
			return nil, err
		} else if len(other.objects) != len(one.objects) {
			return nil, errors.New("the chart's random values decide which objects it has")
		}
		for i, o := range one.objects {
			redrawn := secretData(other.objects[i])
			for key, value := range secretData(o) {
				if redrawn[key] != value {
					keys.Insert(secretKey{i, key})
				}
			}
		}
		if !slices.ContainsFunc(ids, func(id string) bool {
			return one.calls[id].Result != "" && other.calls[id].Result == one.calls[id].Result
		}) {
			break
		}
	}
	return keys, nil
}
