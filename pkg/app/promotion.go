package app

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// Side is an app as one environment has it, rendered without a cluster.
type Side struct {
	ref      Ref
	rendered *source.Rendered
}

// RenderSide renders one side of a comparison. If other is not nil, the chart gets that side's namespace, time and
// generated values, so that those make no difference.
func RenderSide(ctx context.Context, ref Ref, from source.Source, other *Side, warn func(string)) (*Side, error) {
	ref, err := ref.checked()
	if err != nil {
		return nil, err
	}
	target := source.Target{App: ref.Name, Namespace: ref.Namespace, Warn: once(warn), Deploy: chartstate.Deploy{Revision: 1, Install: true}}
	if other != nil {
		target.Namespace, target.Twin = other.ref.Namespace, other.rendered.Release
	}
	rendered, err := from.Render(ctx, target)
	if err != nil {
		return nil, err
	}
	if other != nil {
		copyCertificates(other.rendered, rendered, target.Namespace)
	}
	return &Side{ref, rendered}, nil
}

// Objects returns the side's manifests, unmasked. A nil Side has none.
func (s *Side) Objects() []*resources.Object {
	if s == nil {
		return nil
	}
	return s.rendered.Objects
}

// copyCertificates covers the generated values that a render cannot take over, since they are made for a host's name.
func copyCertificates(from, to *source.Rendered, namespace string) {
	certificates := func(r *source.Rendered) map[chartstate.Field]manifest.Scalar {
		found := map[chartstate.Field]manifest.Scalar{}
		for _, g := range cmp.Or(r.Release, &chartstate.Release{}).Generated {
			for _, o := range r.Objects {
				if o.GetKind() != g.Kind || o.GetName() != g.Name || cmp.Or(o.GetNamespace(), namespace) != g.Namespace {
					continue
				}
				if scalar := manifest.Scalars(o)[g.Path]; strings.HasPrefix(strings.TrimSpace(scalar.Text), "-----BEGIN ") {
					found[g.Field] = scalar
				}
			}
		}
		return found
	}
	theirs := certificates(from)
	for field, scalar := range certificates(to) {
		if text := theirs[field].Text; text != "" {
			scalar.Set(text)
		}
	}
}

// CompareSides returns what would change if one side became as the other, with secret values masked. Either may be nil.
// The plan is only for reading.
func CompareSides(before, after *Side) (*Plan, error) {
	plan, secrets := &Plan{App: cmp.Or(before, after).ref}, redact.NewKnown()
	var objects [2][]*resources.Object
	var charts [2]string
	for i, side := range []*Side{before, after} {
		if side == nil {
			continue
		}
		secrets.Add(side.rendered.Secrets, side.Objects())
		objects[i] = cloneAll(side.Objects())
		for _, o := range objects[i] {
			if namespace := o.GetNamespace(); namespace == side.ref.Namespace || namespace == plan.App.Namespace {
				o.SetNamespace("")
			}
		}
		charts[i] = chartOf(side.rendered.Release)
	}
	plan.PreviousChart, plan.Chart = charts[0], charts[1]
	documents := slices.Concat(objects[0], objects[1])
	cfg, _, err := config.Extract(documents, func(error) {})
	if err != nil {
		return nil, secrets.Redactor().Error(err)
	}
	changes, err := CompareFiles(objects[0], objects[1], true)
	masker := diff.NewMasker((*diff.Config)(cfg.WithSecretValues(secrets.WithDataOf(documents))))
	for _, change := range changes {
		masker.Change(change)
		change.Live, change.Desired = change.Before, change.After
		plan.Steps = append(plan.Steps, &clusterapply.Step{Change: change})
	}
	return plan, secrets.Redactor().Error(err)
}
