package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
)

// maxPeerObjects spares kubectl and Helm an app that would take them many minutes.
const maxPeerObjects = 2000

// manifests takes each tool through the life of each app of plain manifests.
func (b *bench) manifests(ctx context.Context) (string, error) {
	var apps []*app
	for _, name := range b.apps {
		a, err := openApp(ctx, name)
		if err != nil {
			return "", err
		}
		apps = append(apps, a)
	}
	var all results
	var failures []error
	for _, a := range apps {
		size := len(a.objects)
		var tools results
		for _, tool := range b.tools {
			// Helm's record of kube-prometheus would pass the size limit of a Secret.
			skipped := size > maxPeerObjects && (tool == kubectl || tool == helm) || tool == helm && a.name == "kube-prometheus"
			if !skipped {
				tools = append(tools, &result{app: a.name, objects: size, tool: tool})
			}
		}
		failures = append(failures, b.takeTurns(ctx, b.rounds, tools, func(t *trial, r *result) error { return t.runSteps(ctx, a, r) }))
		all = append(all, tools...)
	}
	return report(all, all.targets), errors.Join(failures...)
}

func (t *trial) runSteps(ctx context.Context, a *app, r *result) (err error) {
	err = t.runStep(ctx, create, a, r)
	for err == nil && t.repeats(r, unchanged) {
		err = t.runStep(ctx, unchanged, a, r)
	}
	// Each run of the edit needs a new one, which its diff previews.
	for i := 0; err == nil && t.repeats(r, edit); i++ {
		a = a.withEdit("edit-" + strconv.Itoa(i))
		if err = t.runStep(ctx, diff, a, r); err == nil {
			err = t.runStep(ctx, edit, a, r)
		}
	}
	if err != nil || !isDeployer(t.tool) {
		return err
	}
	return t.runStep(ctx, unchangedAfar, a, r)
}

func (t *trial) runStep(ctx context.Context, s step, a *app, r *result) error {
	j, err := t.prepare(ctx, s, a)
	if err != nil {
		return fmt.Errorf("preparing %s: %w", s, err)
	}
	if len(j.commands) == 0 {
		return nil
	}
	if err := t.measure(ctx, r, s, j); err != nil || s != create && s != edit {
		return err
	}
	return t.verify(ctx, a)
}
