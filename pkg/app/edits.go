package app

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/option"
)

// NoteEdits adds a remark for each edit that people have made by hand, as PlanDrift would name it.
// The plan's steps stay those of a deploy, which may leave such an edit alone.
func (p *Plan) NoteEdits(ctx context.Context) error {
	if p.deployment == nil || p.request.RevertEdits || !slices.ContainsFunc(p.deployment.changes, p.touchedByPeople) {
		return nil
	}
	r := *p.request
	r.showsEdits, r.drift, r.noForecast = true, true, true
	drift, err := p.remake(ctx, r)
	if err != nil {
		return err
	}
	noted := sets.New[string]()
	for _, step := range p.steps {
		noted.Insert(step.Notes...)
	}
	for _, step := range drift.steps {
		for _, note := range step.Notes {
			if step.Op == diff.Update && !noted.Has(note) {
				p.Edited = true
				p.Remarks = append(p.Remarks, fmt.Sprintf("%s was %s; deploy %s undoes that", step.Object(), note, option.RevertEdits))
			}
		}
	}
	return nil
}

func (p *Plan) touchedByPeople(change *diff.Change) bool {
	return change.Live != nil && slices.ContainsFunc(manifest.Maps(change.Live.Object, "metadata", "managedFields"), func(entry map[string]any) bool {
		return p.config.IsPerson(manifest.String(entry, "manager"))
	})
}
