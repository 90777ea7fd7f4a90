package render

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// Controllers write to most objects soon after a deploy. If that alone ended the replay of a
// lookup, a chart that only asks whether its object exists would change on its second deploy.

// alteration is a live object with and without what others did to the fields that the chart does not render.
type alteration struct{ with, without map[string]any }

// seesOthersChanges reports whether the templates' output depends on what others did to the objects whose lookups p replays.
func (r *renderer) seesOthersChanges(ctx context.Context, p pass) (bool, error) {
	altered, err := r.live.alteredByOthers(ctx, p.lookups)
	if err != nil || len(altered) == 0 {
		return false, err
	}
	with, without := p, p
	with.lookups, without.lookups = maps.Clone(p.lookups), maps.Clone(p.lookups)
	for key, a := range altered {
		with.lookups[key] = chartstate.Lookup{Answer: a.with, Manifest: p.lookups[key].Manifest}
		without.lookups[key] = chartstate.Lookup{Answer: a.without, Manifest: p.lookups[key].Manifest}
	}
	// Where a render fails, that of the next revision decides.
	one, err := r.render(ctx, with)
	if err != nil {
		return true, context.Cause(ctx)
	}
	without.calls = one.calls
	other, err := r.render(ctx, without)
	return err != nil || digestOf(one.objects, false) != digestOf(other.objects, false), context.Cause(ctx)
}

// alteredByOthers returns, by key, the replayed objects that have a new status or new fields of other managers.
func (l *liveObjects) alteredByOthers(ctx context.Context, lookups map[string]chartstate.Lookup) (map[string]alteration, error) {
	altered := map[string]alteration{}
	for key, then := range lookups {
		live, err := l.of(ctx, resources.New(then.Manifest))
		if err != nil {
			return nil, err
		} else if live == nil || changedSince(then, live) {
			continue
		}
		without := runtime.DeepCopyJSON(live.Object)
		for _, fields := range l.othersFields(live) {
			revert(without, then.Answer, withStringDataEncoded(then.Manifest), fields)
		}
		// A field that was removed from the status has no manager.
		if status, found := then.Answer["status"]; found {
			without["status"] = status
		}
		if !reflect.DeepEqual(without, live.Object) {
			altered[key] = alteration{live.Object, without}
		}
	}
	return altered, nil
}

// othersFields returns the field set of each manager but the deploy's own, which holds the app's label.
func (l *liveObjects) othersFields(live *resources.Object) (all []map[string]any) {
	entries, _ := l.managers.Load(live)
	for _, entry := range entries.([]metav1.ManagedFieldsEntry) {
		var fields map[string]any
		if entry.FieldsV1 != nil && utiljson.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil &&
			manifest.Map(fields, "f:metadata", "f:labels")["f:"+names.AppLabel] == nil {
			all = append(all, fields)
		}
	}
	return all
}

// revert gives the fields of a set that were not rendered the values that they had in the answer.
func revert(live, answer, rendered, fields map[string]any) {
	for member := range fields {
		name, isField := strings.CutPrefix(member, "f:")
		if !isField || live[name] == nil {
			continue
		}
		below := manifest.Map(fields, member)
		items, isList := live[name].([]any)
		switch content, isMap := live[name].(map[string]any); {
		case isMap && len(below) > 0:
			revert(content, manifest.Map(answer, name), manifest.Map(rendered, name), below)
		case isList && rendered[name] != nil:
			for key := range below {
				revert(itemAt(items, key), itemAt(answer[name], key), itemAt(rendered[name], key), manifest.Map(below, key))
			}
		case rendered[name] != nil:
		case answer[name] != nil:
			live[name] = runtime.DeepCopyJSONValue(answer[name])
		default:
			delete(live, name)
		}
	}
}

// itemAt returns the item of a list that a field set's member such as k:{"name":"web"} names, or nil.
// A manifest may leave out a part of the key that has a default.
func itemAt(list any, member string) map[string]any {
	var key map[string]any
	if text, isKey := strings.CutPrefix(member, "k:"); !isKey || utiljson.Unmarshal([]byte(text), &key) != nil {
		return nil
	}
	items, _ := list.([]any)
	for _, item := range items {
		content, _ := item.(map[string]any)
		differs := func(name string) bool { return content[name] != nil && !contains(content[name], key[name]) }
		if !slices.ContainsFunc(slices.Collect(maps.Keys(key)), differs) {
			return content
		}
	}
	return nil
}
