package app

import (
	"fmt"
	"maps"
	"slices"

	"github.com/deployer/deployer/internal/guard"
	"github.com/deployer/deployer/pkg/diff"
)

// fingerprint stands for what a plan does to one object.
type fingerprint struct {
	Op     diff.Op `json:"op"`
	Object string  `json:"object"`
	// Digest covers the whole live object, and Effect only what the change overwrites. The first release saved no Effect.
	Digest string `json:"digest"`
	Effect string `json:"effect,omitempty"`
}

func (f fingerprint) matches(other fingerprint) bool {
	return f.Op == other.Op && f.Object == other.Object && (f.Digest == other.Digest || f.Effect != "" && f.Effect == other.Effect)
}

func (p *Plan) fingerprints() map[string]fingerprint {
	prints := map[string]fingerprint{}
	for _, step := range p.steps {
		if step.Op == diff.Noop || step.Op == diff.Exists || step.Op == diff.Delete && step.Hook {
			continue
		}
		prints[step.Object().Key().String()] = fingerprint{Op: step.Op, Object: step.Object().String(), Digest: step.Fingerprint(), Effect: step.EffectFingerprint()}
	}
	return prints
}

// compareChanges names what differs between the changes that were reviewed and those due now.
func compareChanges(reviewed, due map[string]fingerprint) error {
	var lines []string
	all := maps.Clone(due)
	maps.Copy(all, reviewed)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		switch was, is := reviewed[key], due[key]; {
		case was.matches(is):
		case was.Op == "":
			lines = append(lines, fmt.Sprintf("%s now needs a change that the plan lacks: %s", is.Object, is.Op))
		case is.Op == "":
			lines = append(lines, fmt.Sprintf("%s no longer needs the planned %s", was.Object, was.Op))
		default:
			lines = append(lines, fmt.Sprintf("%s has changed", was.Object))
		}
	}
	return guard.Refusal("The plan is stale, because the cluster has moved since it was made", lines, "Make a new plan and review that.")
}
