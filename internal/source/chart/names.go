package chart

import (
	"context"
	"maps"
	"slices"

	"github.com/deployer/deployer/internal/source"
	"github.com/deployer/deployer/pkg/resources"
)

// redraws bounds the tries to get another result from a call that has few.
const redraws = 8

// markNames marks the new calls whose results are part of an object's name.
func (r *renderer) markNames(ctx context.Context, p pass, rendered *source.Rendered, last *source.Release) error {
	p.calls = rendered.Release.Calls
	var unseen []string
	for _, id := range slices.Sorted(maps.Keys(p.calls)) {
		if last == nil || last.Calls[id].Result != p.calls[id].Result {
			unseen = append(unseen, id)
		}
	}
	r.markCallsInNames(ctx, p, rendered.Objects, unseen)
	return context.Cause(ctx)
}

// markCallsInNames finds them by halves: it draws some calls again and sees
// whether a name moves. Searching the names would miss a value that was cut or hashed.
func (r *renderer) markCallsInNames(ctx context.Context, p pass, objects []*resources.Object, ids []string) {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		function := p.calls[id].Function
		return function != "randInt" && function != "shuffle" && !slices.Contains(textFunctions, function)
	})
	switch {
	case len(ids) == 0 || !r.movesNames(ctx, p, objects, ids):
	case len(ids) == 1 && r.reachesSecret(ctx, p, ids[0]):
		// A password stays, and stays masked, even if an object is named after it.
	case len(ids) == 1:
		call := p.calls[ids[0]]
		call.InName, call.Unknown = true, false
		p.calls[ids[0]] = call
	default:
		r.markCallsInNames(ctx, p, objects, ids[:len(ids)/2])
		r.markCallsInNames(ctx, p, objects, ids[len(ids)/2:])
	}
}

// reachesSecret takes a render that fails for a yes, so that nothing is unmasked on a guess.
func (r *renderer) reachesSecret(ctx context.Context, p pass, id string) bool {
	keys, err := r.keysMadeBy(ctx, p, []string{id})
	return err != nil || len(keys) > 0
}

func (r *renderer) movesNames(ctx context.Context, p pass, objects []*resources.Object, ids []string) bool {
	redrawn := p
	redrawn.calls = selectCalls(p.calls, func(id string, _ source.Call) bool { return !slices.Contains(ids, id) })
	for range redraws {
		out, err := r.render(ctx, redrawn)
		if err != nil || len(out.objects) != len(objects) {
			return false
		}
		if !slices.EqualFunc(out.objects, objects, func(a, b *resources.Object) bool { return a.GetName() == b.GetName() }) {
			return true
		}
		if !slices.ContainsFunc(ids, func(id string) bool { return out.calls[id].Result == p.calls[id].Result }) {
			break
		}
	}
	return false
}
