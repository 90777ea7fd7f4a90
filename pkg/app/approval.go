package app

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// approval is what a review has agreed to. Each plan that is made again is checked against it before it is applied.
type approval struct {
	// changes are by the keys of their objects.
	changes map[string]approvedChange
	// exact asks for the same changes. Otherwise a plan may do less, or say more precisely what it does.
	exact bool
}

// approvedChange is what a plan does to one object. A saved plan holds it, so the JSON names are fixed.
type approvedChange struct {
	Op     diff.Op `json:"op"`
	Object string  `json:"object"`
	// Digest covers the whole live object, and Effect only what the change overwrites. The first release saved no Effect.
	Digest string `json:"digest"`
	Effect string `json:"effect,omitempty"`
	// change stands in for the digests where the approval is not exact.
	change *diff.Change
}

// needsApproval leaves out a hook's own deletes, which come with its run.
func needsApproval(step *clusterapply.Step) bool {
	return step.Op != diff.Noop && step.Op != diff.Exists && (step.Op != diff.Delete || !step.Hook)
}

// approve returns the approval of some steps. Of several for one object, the last counts.
func approve(steps []*clusterapply.Step, exact bool) approval {
	a := approval{map[string]approvedChange{}, exact}
	for _, step := range steps {
		if !needsApproval(step) {
			continue
		}
		approved := approvedChange{Op: step.Op, Object: step.Object().String(), change: step.Change}
		if exact {
			approved.Digest, approved.Effect = step.Fingerprint(), step.EffectFingerprint()
		}
		a.changes[step.Object().Key().String()] = approved
	}
	return a
}

// check refuses steps that the approval does not cover.
func (a approval) check(steps []*clusterapply.Step) error {
	var found refusal.List
	due := sets.New[string]()
	for _, step := range slices.Backward(steps) {
		key := step.Object().Key()
		if !needsApproval(step) || a.exact && due.Has(key.String()) {
			continue
		}
		due.Insert(key.String())
		if text := a.objection(a.changes[key.String()], step); text != "" {
			found.Addf(key, "%s", text)
		}
	}
	if !a.exact {
		return found.Sorted().Refuse(refusal.Stale, "The app would now do more than was approved", "Nothing of it was written. Run the command again to review it.")
	}
	for key, was := range a.changes {
		if !due.Has(key) {
			found.Addf(parseKey(key), "%s no longer needs the planned %s", was.Object, was.Op)
		}
	}
	return found.Sorted().Refuse(refusal.Stale, "The plan is stale, because the cluster has moved since it was made", "Make a new plan and review that.")
}

// parseKey reads what Key.String wrote.
func parseKey(text string) resources.Key {
	parts := append(strings.SplitN(text, "/", 4), "", "", "")
	return resources.Key{Namespace: parts[0], Group: parts[1], Kind: parts[2], Name: parts[3]}
}

// objection says how a step goes beyond the approved change of its object, which may be zero. It is empty if it does not.
func (a approval) objection(was approvedChange, step *clusterapply.Step) string {
	o := step.Object()
	switch {
	case was.Op == "" && (a.exact || !step.OwnershipOnly || len(step.Conflicts) > 0):
		return fmt.Sprintf("%s now needs a change that the plan lacks: %s", o, step.Op)
	case a.exact && (was.Op != step.Op || was.Object != o.String() || was.Digest != step.Fingerprint() && was.Effect != step.EffectFingerprint()):
		return fmt.Sprintf("%s has changed", was.Object)
	case !a.exact && was.Op != "" && step.Exceeds(was.change) != "":
		return fmt.Sprintf("%s: %s", o, step.Exceeds(was.change))
	}
	return ""
}
