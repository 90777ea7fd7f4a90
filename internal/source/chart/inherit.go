package chart

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/source"
	"github.com/deployer/deployer/pkg/resources"
)

// Objects that Helm rendered hold random values that nobody recorded. Where a
// Secret shows such a value, it becomes its call's result. The other calls are
// marked as unknown, and the fields that depend on them keep their live values.

// minRecoverable is the length below which a text might be found by chance.
const minRecoverable = 6

// inheritCalls returns the calls that would have made the live objects.
func (r *renderer) inheritCalls(ctx context.Context, p pass) (map[string]source.Call, error) {
	out, err := r.render(ctx, p)
	if err != nil {
		return nil, err
	}
	recovered := map[string]source.Call{}
	for _, o := range out.objects {
		if manifest.Kind(o) != manifest.Secret || len(out.calls) == 0 {
			continue
		}
		live, err := r.existing(ctx, o)
		if err != nil {
			return nil, o.Errorf("reading its live values: %w", err)
		} else if live == nil {
			continue
		}
		data := manifest.Map(withStringDataEncoded(o.Object), "data")
		for _, key := range slices.Sorted(maps.Keys(data)) {
			maps.Copy(recovered, recoverCalls(out.calls, decoded(manifest.String(data, key)), decoded(manifest.String(live.Object, "data", key))))
		}
	}
	if len(recovered) > 0 {
		// Calls that take a recovered value as an argument are other calls now.
		p.calls = out.calls
		maps.Copy(p.calls, recovered)
		if out, err = r.render(ctx, p); err != nil {
			return nil, err
		}
	}
	for id, call := range out.calls {
		_, known := recovered[id]
		call.Unknown = !known
		out.calls[id] = call
	}
	p.calls = out.calls
	r.markCallsInNames(ctx, p, out.objects, slices.Sorted(maps.Keys(out.calls)))
	return out.calls, nil
}

// existing returns the live object of a manifest, or else the last revision's, or nil. A Secret has no stringData.
func (r *renderer) existing(ctx context.Context, o *resources.Object) (*resources.Object, error) {
	live, err := r.live.of(ctx, o)
	if live != nil || err != nil || r.target.Deployed == nil || o.GetName() == "" {
		return live, err
	}
	deployed, err := r.target.Deployed()
	for _, candidate := range deployed {
		if refIn(r.target.Namespace, candidate) == refIn(r.target.Namespace, o) {
			return resources.New(withStringDataEncoded(candidate.Object)), nil
		}
	}
	return nil, err
}

// recoverCalls matches a live text against a rendered one, and returns the
// calls in the rendered text with the results that the live one has in their place.
func recoverCalls(calls map[string]source.Call, rendered, live string) map[string]source.Call {
	pattern, ids := regexp.QuoteMeta(rendered), []string{}
	for id, call := range calls {
		if text := textOf(call); slices.Contains(textFunctions, call.Function) && len(text) >= minRecoverable {
			// A text of the same length is expected, unless it is all there is.
			length := fmt.Sprintf("{%d}", len(text))
			if text == rendered {
				length = "+"
			}
			pattern = strings.ReplaceAll(pattern, regexp.QuoteMeta(text), fmt.Sprintf("(?P<c%d>.%s)", len(ids), length))
			ids = append(ids, id)
		}
	}
	matcher, err := regexp.Compile(`\A` + pattern + `\z`)
	if err != nil || !utf8.ValidString(live) {
		return nil
	}
	recovered, match := map[string]source.Call{}, matcher.FindStringSubmatch(live)
	for i, id := range ids {
		if group := matcher.SubexpIndex(fmt.Sprintf("c%d", i)); match != nil && group > 0 {
			result, _ := json.Marshal(match[group])
			recovered[id] = source.Call{Function: calls[id].Function, Result: string(result), Inherited: true}
		}
	}
	return recovered
}

// keepLiveValues renders again with other results for the unknown calls. The
// fields that differ are random, and get their live values. While an imported
// release is unchanged, that goes for times and checksums too.
func (r *renderer) keepLiveValues(ctx context.Context, p pass, out *output, imported bool, rendered *source.Rendered) error {
	p.calls = selectCalls(out.calls, func(_ string, call source.Call) bool { return !call.Unknown })
	if len(p.calls) == len(out.calls) && !imported {
		return nil
	}
	if imported {
		p.time = p.time.AddDate(1, 1, 1).Add(time.Hour + time.Minute + time.Second)
	}
	other, err := r.render(ctx, p)
	if err != nil {
		return err
	}
	if len(other.objects) != len(out.objects) {
		return errors.New("the chart's random values decide which objects it has, so the live ones cannot be kept; --regenerate makes them anew")
	}
	for i, o := range out.objects {
		if reflect.DeepEqual(o.Object, other.objects[i].Object) {
			continue
		}
		live, err := r.existing(ctx, o)
		if err != nil {
			return o.Errorf("reading its live values: %w", err)
		} else if live != nil {
			k := keeper{object: o, annotations: imported, rendered: rendered, time: time.Now()}
			k.keep(o.Object, other.objects[i].Object, withStringData(live), "")
		}
	}
	return nil
}

// withStringData returns an object's content, for a Secret with its data in both forms.
func withStringData(live *resources.Object) map[string]any {
	content := live.Clone().Object
	if manifest.Kind(live) == manifest.Secret {
		for key := range manifest.Map(content, "data") {
			manifest.EnsureMap(content, "stringData")[key] = decoded(manifest.String(content, "data", key))
		}
	}
	return content
}

// keeper puts the live values into one object.
type keeper struct {
	object *resources.Object
	// annotations are left to change otherwise: a checksum must follow what it sums up.
	annotations bool
	rendered    *source.Rendered
	time        time.Time
}

// keep returns value with the live content wherever other differs from it.
func (k keeper) keep(value, other, live any, path string) any {
	switch value := value.(type) {
	case map[string]any:
		others, _ := other.(map[string]any)
		lives, _ := live.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if key != "annotations" || k.annotations {
				value[key] = k.keep(value[key], others[key], lives[key], path+"."+key)
			}
		}
		return value
	case []any:
		others, _ := other.([]any)
		lives, _ := live.([]any)
		for i := range min(len(value), len(others)) {
			value[i] = k.keep(value[i], others[i], counterpart(value[i], i, lives), fmt.Sprintf("%s[%d]", path, i))
		}
		return value
	}
	if value == other || reflect.TypeOf(value) != reflect.TypeOf(live) {
		return value
	}
	if text, ok := live.(string); ok && !strings.Contains(path, ".annotations.") {
		k.report(text, fmt.Sprint(value), fmt.Sprint(other), path[1:])
	}
	return live
}

// counterpart finds a list's item in the live list, by its name if it has one.
func counterpart(item any, position int, live []any) any {
	nameOf := func(item any) string {
		fields, _ := item.(map[string]any)
		return manifest.String(fields, "name")
	}
	if name := nameOf(item); name != "" {
		position = slices.IndexFunc(live, func(candidate any) bool { return nameOf(candidate) == name })
	}
	if position < 0 || position >= len(live) {
		return nil
	}
	return live[position]
}

// report masks a kept value, and says where keeping it may do harm. one and other are the field in two renders.
func (k keeper) report(text, one, other, path string) {
	if manifest.Kind(k.object) == manifest.Secret && strings.HasPrefix(path, "data.") || strings.HasSuffix(path, "caBundle") {
		text, one, other = decoded(text), decoded(one), decoded(other)
	}
	k.rendered.Secrets = append(k.rendered.Secrets, redact.Value{Text: text})
	field := fmt.Sprintf("%s/%s keeps its live %s", strings.ToLower(k.object.GetKind()), k.object.GetName(), path)
	if due := nearExpiry(text, k.time); due != nil {
		k.rendered.Remarks = append(k.rendered.Remarks, fmt.Sprintf("%s, a certificate that expires on %s; --regenerate makes it anew", field, due.NotAfter.Format(time.DateOnly)))
	} else if (strings.Contains(strings.TrimSpace(text), "\n") || shareText(one, other)) && !strings.HasPrefix(text, "-----BEGIN") {
		k.rendered.Remarks = append(k.rendered.Remarks, field+", which holds a random value; other changes to it wait for --regenerate")
	}
}

// minShared is the length below which two random texts might agree by chance.
const minShared = 4

// shareText reports whether two renders of a field have fixed text beside the random one: at their ends, or a whole word.
func shareText(one, other string) bool {
	// Base64's padding is no text of the chart's.
	one, other = strings.TrimRight(one, "="), strings.TrimRight(other, "=")
	start, end, shorter := 0, 0, min(len(one), len(other))
	for start < shorter && one[start] == other[start] {
		start++
	}
	for start+end < shorter && one[len(one)-1-end] == other[len(other)-1-end] {
		end++
	}
	others := fixedWord.FindAllString(other, -1)
	return start+end >= minShared || slices.ContainsFunc(fixedWord.FindAllString(one, -1), func(word string) bool { return slices.Contains(others, word) })
}

var fixedWord = regexp.MustCompile(fmt.Sprintf(`[\w.]{%d,}`, minShared))
