package app

import (
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/labels"

	helm "github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// orphanedLabel stops a plan that has found the objects of an app whose record
// is gone, so that it can be made again as that app.
type orphanedLabel struct{ live *resources.Object }

func (*orphanedLabel) Error() string { return "the app's record is missing" }

// checkOwnership refuses the manifests whose objects exist outside the app, unless told to take them.
func (p *planner) checkOwnership(manifests []*resources.Object) error {
	var lines []string
	for _, o := range manifests {
		live := p.liveOf(o)
		if live == nil || manifest.Unowned(o) || p.labelled(live) && !p.namedAppOwns(live) {
			continue
		}
		key, value := p.foreignLabel(live)
		if value == "" {
			lines = append(lines, p.checkAdoption(o, live)...)
			continue
		}
		known, err := p.apps()
		if err != nil {
			return err
		}
		owner := known.withLabel(key, value)
		// A record that is only out of sight still owns its label.
		recoverable := owner == nil && known.complete && p.mayHaveDeployed(live, value)
		switch {
		case p.request.kapp.OverrideOwnership, owner != nil && p.mayTakeFrom(owner):
			p.takesOver = true
		case owner == nil && p.holdsState(live) && manifest.Annotation(live, names.StateOf) == p.App.Name:
			// Two first deploys raced to make the app's Namespace.
		case owner != nil:
			lines = append(lines, fmt.Sprintf("Resource '%s' is already associated with a different app '%s' namespace: %s (label '%s=%s'); to move it here, pass --adopt-from %s",
				live, owner.Name(), owner.Namespace(), key, value, owner.Name()))
		case recoverable && p.request.Adopt:
			p.app.warn(fmt.Sprintf("no app has the label %s=%s: app %q takes it over, with every object that carries it", key, value, p.App.Name))
			return &orphanedLabel{live}
		case recoverable:
			lines = append(lines, fmt.Sprintf("Resource '%s' is already associated with a different label '%s=%s'; if that is this app's, whose record was deleted, pass --adopt to recover it", live, key, value))
		default:
			lines = append(lines, fmt.Sprintf("Resource '%s' is already associated with a different label '%s=%s'; to take it, pass --dangerous-override-ownership-of-existing-resources", live, key, value))
		}
	}
	return manifest.ErrorList("Ownership errors", lines)
}

// mayHaveDeployed reports whether an object with an unknown app's label could be this app's, from before its record was lost.
func (p *planner) mayHaveDeployed(live *resources.Object, label string) bool {
	return !p.state.exists && !p.request.kapp.Lenient && isGenerated(label) && manifest.Deployed(live)
}

// foreignLabel returns the label by which an object belongs to another app, if any.
func (p *planner) foreignLabel(live *resources.Object) (key, value string) {
	key = p.state.Record.Spec.LabelKey
	if p.namedAppOwns(live) {
		key = names.AppLabel
	}
	return key, manifest.Label(live, key)
}

func (p *planner) checkAdoption(o, live *resources.Object) []string {
	switch {
	case record.IsRecord(live):
		return []string{fmt.Sprintf("Resource '%s' is the record of another app", live)}
	case manifest.Terminating(live):
		return nil
	case !p.request.Adopt && !p.request.kapp.OverrideOwnership && manifest.Annotation(o, names.CreateStrategy) == "":
		return []string{fmt.Sprintf("Resource '%s' already exists and belongs to no app; to take it over in place, pass --adopt", live)}
	}
	if warning := helm.ReleaseWarning(live); warning != "" {
		p.app.warn(warning)
		p.takesOver = true
	}
	// A Namespace or Secret may have been made ahead of an install; a workload has been installed.
	if manifest.PodSpecPath(manifest.Kind(o)) != nil && !p.isHook(o) {
		p.takesOver = true
	}
	return nil
}

func (p *planner) mayTakeFrom(owner *record.Record) bool {
	return slices.Contains(p.request.AdoptFrom, owner.Name()) || slices.Contains(p.request.AdoptFrom, owner.Namespace()+"/"+owner.Name())
}

// isGenerated tells the label of an app with a record from one that a person chose.
func isGenerated(value string) bool {
	_, err := strconv.ParseInt(value, 10, 64)
	return err == nil
}

// recoveredFrom returns the state of the app that an object was deployed by.
func (s *state) recoveredFrom(orphan *orphanedLabel) *state {
	recovered, value := *s, manifest.Label(orphan.live, names.AppLabel)
	recovered.exists, recovered.selector = true, labels.SelectorFromSet(labels.Set{names.AppLabel: value})
	recovered.Record = record.New(s.Record.Namespace(), s.Record.Name(), value)
	recovered.Record.Spec.UsedGKs, recovered.Record.Installing = nil, false
	entries, _ := fields.Decode(orphan.live)
	if !entries.Applied(defaultManager).Empty() {
		recovered.Record.Mode, recovered.Record.Scoping = string(diff.SSA), "none"
	}
	return &recovered
}
