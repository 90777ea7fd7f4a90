package helm

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// Renders are a chart's, in the form of an app's manifests.
type Renders struct {
	deployed, next, again map[resources.Key]*resources.Object
	// asRendered holds what deployed was made from.
	asRendered map[resources.Key]*resources.Object
	nextErr    error
}

// NewRenders takes a function that gives a rendered object's key in the cluster.
func NewRenders(from source.HelmRenders, place func(*resources.Object) resources.Key) Renders {
	r := Renders{asRendered: lists.Index(from.Deployed, place), nextErr: from.NextErr}
	byKey := func(objects []*resources.Object) map[resources.Key]*resources.Object {
		all := map[resources.Key]*resources.Object{}
		for _, o := range objects {
			key := place(o)
			all[key] = o.Clone()
			all[key].SetNamespace(key.Namespace)
			_ = diff.Normalize(all[key]) // a faulty manifest only differs from the app's
		}
		return all
	}
	r.deployed, r.next, r.again = byKey(from.Deployed), byKey(from.Next[0]), byKey(from.Next[1])
	return r
}

// Deployed returns the manifests of an app that keeps no revisions.
func (r Renders) Deployed() []*resources.Object {
	return slices.SortedFunc(maps.Values(r.deployed), manifest.Compare)
}

// Gives reports whether the chart renders an object. Helm's next upgrade would delete any other that its record had.
func (r Renders) Gives(key resources.Key) bool { return r.deployed[key] != nil || r.next[key] != nil }

// AsRendered returns a manifest in the chart's own spelling, unless it was patched. A later import can then tell that the chart made it.
func (r Renders) AsRendered(o *resources.Object) *resources.Object {
	if own := r.deployed[o.Key()]; own != nil && reflect.DeepEqual(own.Object, o.Object) {
		return r.asRendered[o.Key()]
	}
	// If a Secret's data is in one revision and missing in the next, Helm 3 removes it whole, with the keys that others have added.
	if own := r.asRendered[o.Key()]; own != nil && manifest.Kind(o) == manifest.Secret && own.Object["data"] == nil && o.Object["data"] != nil {
		texts := redact.SecretData(o)
		if !slices.ContainsFunc(slices.Collect(maps.Values(texts)), func(text string) bool { return !utf8.ValidString(text) }) {
			o = manifest.Shallow(o)
			delete(o.Object, "data")
			o.Object["stringData"] = texts
		}
	}
	return o
}

// Warnings say what Helm's next upgrade would do to the manifests, even with the same chart and values.
func (r Renders) Warnings(manifests []*resources.Object) (warnings []string) {
	if r.nextErr != nil {
		return []string{fmt.Sprintf("cannot tell which generated values Helm's next upgrade would change: %v", r.nextErr)}
	}
	for _, o := range manifests {
		hook, _ := hooks.ParseHook(o)
		if hook != nil && (manifest.Kind(o) != manifest.Secret || !hook.RunsIn(hooks.Upgrade)) {
			continue
		}
		if r.next[o.Key()] == nil {
			warnings = append(warnings, fmt.Sprintf("%s: Helm's next upgrade would delete it, since the chart does not render it again", o))
			continue
		}
		generated, other := r.changes(o)
		if len(generated) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: Helm's next upgrade would generate %s anew; to keep a value, give it to the chart", o, strings.Join(generated, ", ")))
		}
		if len(other) > maxPaths {
			other = append(other[:maxPaths], "more")
		}
		if len(other) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: Helm's next upgrade would change %s, where the chart alone renders something else", o, strings.Join(other, ", ")))
		}
	}
	return warnings
}

const maxPaths = 5

func (r Renders) changes(o *resources.Object) (generated, other []string) {
	now, next, again := manifest.Scalars(o), manifest.Scalars(r.next[o.Key()]), manifest.Scalars(r.again[o.Key()])
	all := maps.Clone(now)
	maps.Copy(all, next)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if next[path].Text != again[path].Text {
			generated = append(generated, path)
		} else if next[path].Text != now[path].Text {
			other = append(other, path)
		}
	}
	return generated, other
}

// KeepsLabelInside reports whether a workload has a label in its selector or templates that its manifest lacks. Helm
// must then write client-side: an apply would remove the label, and a selector cannot change.
func KeepsLabelInside(o, live *resources.Object, label string) bool {
	own := manifest.Scalars(o)
	for path := range manifest.Scalars(live) {
		if strings.HasPrefix(path, "spec.") && strings.HasSuffix(path, "."+label) && own[path].Text == "" {
			return true
		}
	}
	return false
}

// HasEarlierTool reports whether kapp or kubectl still owns fields, as after a client-side adoption. An apply by Helm would conflict with them.
func HasEarlierTool(live *resources.Object) bool {
	entries, _ := fields.Decode(live) // the handover reports damaged ones
	return slices.ContainsFunc(entries, func(e fields.Entry) bool { return e.ByDeployTool() && e.Manager != manager })
}

// Exported describes one of the app's revisions as Helm's, but for its manifests and its release.
func Exported(r history.Revision) source.HelmRevision {
	status := "failed"
	if r.Result == history.Succeeded {
		status = "deployed"
	}
	return source.HelmRevision{Number: r.Number, Time: r.Time, Chart: r.Chart, Status: status, Description: cmp.Or(r.Message, r.Description)}
}
