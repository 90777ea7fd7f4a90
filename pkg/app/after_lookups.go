package app

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// A chart may look up what the plans before it write. It is planned with the Secrets and ConfigMaps of their
// manifests. What hooks and operators make cannot be foreseen, so each answer is checked when the app's turn comes.

// lookupAnswer is what a chart was told. A saved plan holds it, so the JSON names are fixed.
type lookupAnswer struct {
	Ref cluster.Ref `json:"ref"`
	// Digest is empty if nothing was found.
	Digest string `json:"digest,omitempty"`
}

func (l lookupAnswer) String() string {
	return fmt.Sprintf("%s/%s in namespace %q", strings.ToLower(l.Ref.Kind.Kind), cmp.Or(l.Ref.Name, "*"), l.Ref.Namespace)
}

func (l lookupAnswer) key() resources.Key {
	return resources.Key{Namespace: l.Ref.Namespace, Group: l.Ref.Kind.Group, Kind: l.Ref.Kind.Kind, Name: l.Ref.Name}
}

// lookupLog answers the lookups of one app's renders, and keeps the answers.
type lookupLog struct {
	request *request
	mu      sync.Mutex
	answers map[cluster.Ref]string
}

// foresee is chartstate.Deploy.Foresee.
func (l *lookupLog) foresee(ref cluster.Ref, live []*resources.Object) []*resources.Object {
	if len(l.request.After) == 0 {
		return live
	}
	if holdsOnlyData(ref) && ref.Name != "" {
		for _, change := range l.request.earlierChanges() {
			if cluster.RefTo(change.Desired) == ref && !l.request.isHook(change.Desired) && isPending(change, live) {
				live = []*resources.Object{withPlannedData(change)}
			}
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.answers[ref] = digestAnswer(ref, live)
	return live
}

// ofOthers returns the answers, but for those about the app's own objects.
func (l *lookupLog) ofOthers(own []*resources.Object, namespace string) (answers []lookupAnswer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, o := range own {
		ref := cluster.RefTo(o)
		delete(l.answers, ref)
		ref.Namespace = cmp.Or(ref.Namespace, namespace)
		delete(l.answers, ref)
	}
	for ref, answer := range l.answers {
		answers = append(answers, lookupAnswer{ref, answer})
	}
	slices.SortFunc(answers, func(a, b lookupAnswer) int { return strings.Compare(a.String(), b.String()) })
	return answers
}

func holdsOnlyData(ref cluster.Ref) bool {
	return ref.Kind.GroupKind() == manifest.Secret || ref.Kind.GroupKind() == manifest.ConfigMap
}

// isPending reports whether a change writes, and the object is still as it was when that was planned.
func isPending(change *diff.Change, live []*resources.Object) bool {
	if change.Op == diff.Create {
		return len(live) == 0
	}
	return change.Op == diff.Update && change.Strategy != diff.Skip && len(live) == 1 && live[0].GetResourceVersion() == change.Live.GetResourceVersion()
}

// withPlannedData returns a Secret or ConfigMap with the keys that a change writes.
func withPlannedData(change *diff.Change) *resources.Object {
	o := cmp.Or(change.Live, change.Desired).Clone()
	o.SetManagedFields(nil)
	delete(o.Object, "stringData")
	data := manifest.EnsureMap(o.Object, "data")
	maps.Copy(data, manifest.Map(change.Desired.Object, "data"))
	for key := range manifest.Map(change.Desired.Object, "stringData") {
		data[key] = base64.StdEncoding.EncodeToString([]byte(manifest.String(change.Desired.Object, "stringData", key)))
	}
	return o
}

// digestAnswer leaves out what changes with every write, and the status of listed objects, which for Nodes never rests.
func digestAnswer(ref cluster.Ref, found []*resources.Object) string {
	var digests []string
	for _, o := range found {
		content := maps.Clone(o.Object)
		delete(content, "metadata")
		if holdsOnlyData(ref) {
			content = manifest.Map(o.Object, "data")
		} else if ref.Name == "" {
			delete(content, "status")
		}
		digests = append(digests, o.GetName()+digest.Of(content))
	}
	if slices.Sort(digests); len(digests) == 0 {
		return ""
	}
	return digest.Of(strings.Join(digests, " "))
}

func (b basis) lookups() []lookupAnswer {
	if b.input == nil {
		return nil
	}
	return b.input.lookups
}

// withCurrentLookups returns the basis as it is if its chart would be told the same now, and otherwise with the manifests rendered again.
func (b basis) withCurrentLookups(ctx context.Context) (basis, error) {
	var outdated refusal.List
	for _, answer := range b.lookups() {
		found, err := chartstate.LookUp(ctx, b.app.client, answer.Ref)
		if err != nil {
			return b, fmt.Errorf("reading %s, which the chart looks up: %w", answer, err)
		} else if digestAnswer(answer.Ref, found) != answer.Digest {
			outdated.Addf(answer.key(), "%s", answer)
		}
	}
	if len(outdated) == 0 {
		return b, nil
	}
	if b.input.reread == nil {
		return b, outdated.Refuse(refusal.Stale, "The plan is stale, because the chart looks up what has changed since",
			"Nothing of the app was written. Make a new plan and review that.")
	}
	return b.from(ctx, b.state)
}

// withoutHiddenChanges leaves out the steps that differ from the approved ones only in what no review
// showed: a Secret's values, and the checksum of them that a pod's annotation may hold.
func withoutHiddenChanges(steps, approved []*clusterapply.Step) []*clusterapply.Step {
	shown := func(step *clusterapply.Step) string {
		if step.Desired == nil {
			return ""
		}
		o := step.Desired.Clone()
		if manifest.Kind(o) == manifest.Secret {
			delete(o.Object, "data")
			delete(o.Object, "stringData")
		}
		unstructured.RemoveNestedField(o.Object, "spec", "template", "metadata", "annotations")
		return digest.Of(o.Object, string(step.Op), step.Replace)
	}
	reviewed := sets.New(lists.Map(approved, shown)...)
	return slices.DeleteFunc(slices.Clone(steps), func(step *clusterapply.Step) bool { return step.Desired != nil && reviewed.Has(shown(step)) })
}

// checkLookedUpSecrets fails if the chart has missed a Secret that an app before it seems to owe. A chart may as well
// ask for an optional one, so it takes a sign: a new custom resource whose operator may be late, or a value left empty.
func (b basis) checkLookedUpSecrets() error {
	var missing refusal.List
	for _, answer := range b.lookups() {
		if answer.Digest != "" || answer.Ref.Name == "" || answer.Ref.Kind.GroupKind() != manifest.Secret {
			continue
		}
		for _, earlier := range b.request.After {
			if earlier.mayOweSecret(answer.Ref.Namespace, b) {
				missing.Addf(answer.key(), "%s, which app '%s' has not made", answer, earlier.App.Name)
				break
			}
		}
	}
	return missing.Refuse(refusal.MissingSecret, "The chart looks up a Secret that does not exist",
		"Nothing of the app was written. Run the command again once the Secret exists; if it is optional, deploy this app alone.")
}

func (p *Plan) mayOweSecret(namespace string, to basis) bool {
	if p.deployment == nil {
		return false
	}
	var creates, present bool
	for _, change := range p.deployment.changes {
		if change.Desired.GetNamespace() != namespace {
			continue
		}
		if change.Op == diff.Create && !manifest.BuiltIn(manifest.Kind(change.Desired).Group) {
			return true
		}
		creates, present = creates || change.Op == diff.Create, true
	}
	return (creates || present && to.state.Record.Installing) && slices.ContainsFunc(to.input.objects, hasEmptyValue)
}

// hasEmptyValue reports whether a key of a Secret or ConfigMap, or a variable of a container, is given and empty.
func hasEmptyValue(o *resources.Object) bool {
	var values []any
	if holdsOnlyData(cluster.RefTo(o)) {
		values = slices.AppendSeq(slices.Collect(maps.Values(manifest.Map(o.Object, "data"))), maps.Values(manifest.Map(o.Object, "stringData")))
	} else if manifest.RunsPods(o) {
		for _, container := range manifest.Maps(manifest.PodSpec(o), "containers") {
			for _, variable := range manifest.Maps(container, "env") {
				if variable["valueFrom"] == nil {
					values = append(values, variable["value"])
				}
			}
		}
	}
	return slices.ContainsFunc(values, func(value any) bool { return value == nil || value == "" })
}
