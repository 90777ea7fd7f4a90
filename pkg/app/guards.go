package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/applying"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/shell"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// guard sets the refusal of a deploy.
func (p *planner) guard(ctx context.Context) error {
	if err := p.guardRemovals(ctx); err != nil {
		return err
	}
	manifests := make([]*resources.Object, len(p.changes))
	for i, change := range p.changes {
		manifests[i] = change.Desired
	}
	unreadable := slices.SortedFunc(maps.Values(p.unreadable), func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	p.Refusal = errors.Join(
		errors.Join(unreadable...), p.request.kapp.CheckAllowed(manifests, p.App.Namespace),
		immutableRefusal(p.steps), p.Refusal, p.tooManyDeletes())
	return nil
}

// destroys reports whether a step deletes a live object.
func destroys(step *applying.Step) bool {
	return step.Replace || step.Op == diff.Delete && step.Strategy != diff.Orphan && !step.Hook && !manifest.Terminating(step.Live)
}

// guardRemovals sets the refusal for protected objects and for lost data.
func (p *Plan) guardRemovals(ctx context.Context) error {
	var doomed []*resources.Object
	var protected, lost []string
	for _, step := range p.steps {
		if !destroys(step) {
			continue
		}
		doomed = append(doomed, step.Live)
		verb := "deleted"
		if step.Replace {
			verb = "replaced"
		}
		if manifest.Protected(step.Live) && !p.superseded(step.Live) {
			protected = append(protected, fmt.Sprintf("%s would be %s", step.Live, verb))
		}
		// Whoever deletes the whole app means its own volumes and namespaces too.
		if (p.purpose == toDeploy || p.request.kapp.LeftGroup) && manifest.HoldsData(step.Live) {
			lost = append(lost, fmt.Sprintf("%s would be %s, and with it %s", step.Live, verb, contentsOf(step.Live)))
		}
	}
	collateral, err := p.collateral(ctx, doomed)
	if err != nil {
		return err
	}
	for _, loss := range collateral {
		if loss.protected {
			protected = append(protected, loss.text)
		} else {
			lost = append(lost, loss.text)
		}
	}
	slices.Sort(protected)
	slices.Sort(lost)
	if p.request.AllowDataLoss {
		lost = nil
	}
	p.Refusal = errors.Join(
		refusal("Protected objects", protected, "To let them go, first deploy them without the annotation "+names.Protect+"."),
		refusal("Data would be lost", lost, "To consent, pass --dangerous-allow-data-loss."))
	return nil
}

// superseded reports whether an object is an old version. Those are never
// written again, so only the newest can say whether the series is protected.
func (p *Plan) superseded(o *resources.Object) bool {
	base, version := manifest.BaseKey(o.Key())
	if version == 0 || !manifest.HasAnnotation(o, names.Versioned) {
		return false
	}
	for key := range p.survey.live {
		if other, later := manifest.BaseKey(key); other == base && later > version {
			return true
		}
	}
	return false
}

func contentsOf(o *resources.Object) string {
	switch manifest.Kind(o) {
	case manifest.Namespace:
		return "everything in it"
	case manifest.CRD:
		return "every " + manifest.DefinedKind(o).Kind + " in the cluster"
	}
	return "the data on the volume"
}

func (p *Plan) tooManyDeletes() error {
	var pruned []string
	for _, step := range p.steps {
		if (step.Prune || p.request.kapp.LeftGroup) && destroys(step) {
			pruned = append(pruned, step.Live.String())
		}
	}
	if limit := p.request.MaxDeletes; limit != nil && len(pruned) > *limit {
		slices.Sort(pruned)
		return refusal(fmt.Sprintf("The deploy would prune %d objects, more than --max-deletes %d", len(pruned), *limit),
			pruned, fmt.Sprintf("To consent, pass --max-deletes %d.", len(pruned)))
	}
	return nil
}

func immutableRefusal(steps []*applying.Step) error {
	var lines []string
	for _, step := range steps {
		if step.Immutable != nil && !step.Replace {
			lines = append(lines, step.Desired.At(step.Immutable.Fields[0]).Errorf("%s cannot be changed in place. API server says: %s",
				strings.Join(step.Immutable.Fields, ", "), step.Immutable.Reason).Error())
		}
	}
	return refusal("Immutable fields", lines,
		"To delete and create each object again, pass --replace-immutable, or annotate it "+names.UpdateStrategy+": fallback-on-replace.")
}

// conflictRefusal lists the fields that no policy lets the deploy take, each with its ways out.
func conflictRefusal(steps []*applying.Step) error {
	var lines []string
	for _, step := range steps {
		for _, c := range step.Conflicts {
			if c.Forced {
				continue
			}
			lines = append(lines, strings.Join([]string{
				step.Desired.At(c.Field).Errorf("conflict on %s", c.Field).Error(),
				fmt.Sprintf("theirs:   %s (managed by %s)", manifest.Brief(c.Theirs), strings.Join(c.Managers, ", ")),
				fmt.Sprintf("ours:     %s", manifest.Brief(c.Ours)),
				fmt.Sprintf("take it:  --ssa-force-field %s, or the annotation %s", shell.Quote(c.Field), names.ForceFields),
				fmt.Sprintf("leave it: --ssa-yield-field %s, or the annotation %s or %s", shell.Quote(c.Field), names.YieldFields, names.CreateOnlyFields),
			}, "\n    "))
		}
	}
	return refusal("Field conflicts", lines, "Each annotation takes one path a line. --ssa-force takes every field.")
}

func refusal(heading string, lines []string, advice string) error {
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("%w\n%s", manifest.ErrorList(heading, lines), advice)
}
