package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

var releaseChart = flag.String("project-chart", "examples/chart", "the folder of the chart that the suite project has many releases of; the targets are for podinfo")

const (
	helmfile = "helmfile"

	fewReleases, manyReleases = 50, 500
)

// project has deployer and helmfile deploy many releases of one chart, each to a namespace of its own.
func (b *bench) project(ctx context.Context) (string, error) {
	chart, err := filepath.Abs(*releaseChart)
	if err != nil {
		return "", err
	}
	few, many := projectName(fewReleases), projectName(manyReleases)
	releases := map[string]int{few: fewReleases, many: manyReleases}
	all := results{{app: few, tool: deployer}, {app: few, tool: helmfile}, {app: many, tool: deployer}}
	err = b.takeTurns(ctx, 1, all, func(t *trial, r *result) error { return t.runProjectSteps(ctx, r, chart, releases[r.app]) })
	return report(all, all.projectTargets), err
}

func projectName(releases int) string { return fmt.Sprintf("a project of %d releases", releases) }

func (t *trial) runProjectSteps(ctx context.Context, r *result, chart string, releases int) error {
	j, err := t.projectJob(chart, releases)
	if err == nil {
		err = t.measure(ctx, r, create, j)
	}
	if err == nil {
		err = t.verifyReleases(ctx, releases)
	}
	for err == nil && t.repeats(r, unchanged) {
		// CI starts with an empty cache.
		if err = os.RemoveAll(filepath.Join(t.dir, ".cache")); err == nil {
			err = t.measure(ctx, r, unchanged, j)
		}
	}
	if err == nil && t.tool == deployer && releases == fewReleases {
		r.roundTrips, err = t.countRoundTrips(ctx, j)
	}
	if err == nil && t.tool == deployer && releases == manyReleases {
		err = t.runRollbackSteps(ctx, r, j, releases)
	}
	return err
}

// runRollbackSteps deploys a change to a tenth of the releases, then lists the runs and plans to take that one back.
func (t *trial) runRollbackSteps(ctx context.Context, r *result, deploy job, releases int) error {
	for i := range releases / 10 {
		if err := writeFile(t.valuesFile(i), fmt.Appendf(nil, "replicaCount: %d\n", replicasOf(i)+1)); err != nil {
			return err
		}
	}
	_, err := t.run(ctx, t.cluster, deploy)
	file := filepath.Join(t.dir, "project.yaml")
	history := single(t.deployer, "history", "-e", "bench", "--project", file)
	rollback := single(t.deployer, "rollback", "--diff-run", "-e", "bench", "--project", file)
	history.output, rollback.output = "2 runs", fmt.Sprintf("%d update", releases/10)
	for err == nil && t.repeats(r, listRuns) {
		err = t.measure(ctx, r, listRuns, history)
	}
	for err == nil && t.repeats(r, planRollback) {
		err = t.measure(ctx, r, planRollback, rollback)
	}
	return err
}

func (t *trial) valuesFile(release int) string {
	return filepath.Join(t.dir, "values", fmt.Sprintf("release-%d.yaml", release))
}

// projectJob writes the tool's file. Each release has a values file of its own.
func (t *trial) projectJob(chart string, releases int) (job, error) {
	file := filepath.Join(t.dir, "project.yaml")
	text := "apiVersion: deployer/v1\nkind: Project\nname: bench\nenvironments: {bench: {clusters: [{context: local}]}}\napps:\n"
	j := single(t.deployer, "deploy", "-y", "--wait=false", "-e", "bench", "--project", file)
	if t.tool == helmfile {
		text, j = "releases:\n", single("helmfile", "sync", "--concurrency", "4", "--skip-deps", "--file", file)
	}
	for i := range releases {
		name := fmt.Sprintf("release-%d", i)
		text += fmt.Sprintf("- {name: %s, namespace: %[1]s, createNamespace: true, chart: %q, values: [values/%[1]s.yaml]}\n", name, chart)
		if err := writeFile(t.valuesFile(i), fmt.Appendf(nil, "replicaCount: %d\n", replicasOf(i))); err != nil {
			return job{}, err
		}
	}
	return j, writeFile(file, []byte(text))
}

func replicasOf(release int) int { return 1 + release }

// verifyReleases checks that each release has its Deployment, with its own values.
func (t *trial) verifyReleases(ctx context.Context, releases int) error {
	var want strings.Builder
	for i := range releases {
		fmt.Fprintf(&want, "release-%d=%d ", i, replicasOf(i))
	}
	check := single("kubectl", "get", "deployments", "--all-namespaces", "--sort-by", ".spec.replicas",
		"-o", "jsonpath={range .items[*]}{.metadata.namespace}={.spec.replicas} {end}")
	check.output = want.String()
	_, err := t.run(ctx, t.cluster, check)
	return err
}

func (rs results) projectTargets(r *result) []target {
	few := projectName(fewReleases)
	if r.app != few {
		twice := func(s step) target {
			return target{string(s) + ": times the unchanged deploy", r.seconds(s) / r.seconds(unchanged), false, 2}
		}
		growth := target{"unchanged deploy: times its time with 50 releases", r.seconds(unchanged) / rs.find(few, deployer).seconds(unchanged), false, 12}
		return []target{growth, writesTarget(r), twice(listRuns), twice(planRollback)}
	}
	faster := func(s step, limit float64) target {
		return target{string(s) + ": times as fast as helmfile", rs.find(few, helmfile).seconds(s) / r.seconds(s), true, limit}
	}
	return []target{faster(unchanged, 25), requestsTarget(r, 100), writesTarget(r), roundTripsTarget(r), faster(create, 3)}
}
