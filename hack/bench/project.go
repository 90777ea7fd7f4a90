package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

var releaseChart = flag.String("project-chart", "examples/chart", "the folder of the chart that the suite project has many releases of; the targets are for podinfo")

const (
	helmfile = "helmfile"

	fewReleases       = "a platform of 50 releases"
	encryptedReleases = "the same, with 50 encrypted files"
	manyReleases      = "a platform of 500 releases"
)

// platform is many releases of one chart, each with a namespace and a values file of its own.
type platform struct {
	*trial
	repository *repository
	result     *result
	// replicas is the value that each release's file has.
	replicas []int
}

// project has deployer and helmfile install a platform, deploy it again, and change it.
func (b *bench) project(ctx context.Context) (string, error) {
	repository, err := b.serveChart(ctx, *releaseChart)
	if err != nil {
		return "", err
	}
	defer repository.Close()
	run := func(t *trial, r *result) error {
		return (&platform{trial: t, repository: repository, result: r}).runSteps(ctx)
	}
	few := results{{app: fewReleases, tool: deployer}, {app: fewReleases, tool: helmfile}, {app: encryptedReleases, tool: deployer}}
	many := results{{app: manyReleases, tool: deployer}}
	err = errors.Join(b.takeTurns(ctx, b.rounds, few, run), b.takeTurns(ctx, 1, many, run))
	all := slices.Concat(few, many)
	return report(all, all.projectTargets), err
}

func (p *platform) runSteps(ctx context.Context) error {
	releases, steps := 50, []step{unchanged, oneValue}
	switch {
	case p.result.app == manyReleases:
		releases, steps = 500, []step{unchanged}
	case p.result.app == fewReleases && p.tool == deployer:
		steps = append(steps, oneValueAfar, unchangedAfar)
	case p.result.app == fewReleases:
		steps = append(steps, oneValueAfar)
	}
	for i := range releases {
		p.replicas = append(p.replicas, 1+i)
	}
	err := p.writeProject(ctx)
	if err == nil {
		err = p.deploy(ctx, firstInstall)
	}
	for _, s := range steps {
		for err == nil && p.repeats(p.result, s) {
			err = p.deploy(ctx, s)
		}
	}
	if err == nil && p.result.app == manyReleases {
		err = p.runRollbackSteps(ctx)
	}
	return err
}

// deploy measures a step, and checks that each release then has its Deployment, with its own values.
func (p *platform) deploy(ctx context.Context, s step) error {
	changed := 0
	if s == oneValue || s == oneValueAfar {
		changed = len(p.replicas)
	}
	if err := p.writeValues(changed); err != nil {
		return err
	}
	if err := p.measure(ctx, p.result, s, p.deployJob()); err != nil {
		return err
	}
	var want strings.Builder
	for i, replicas := range p.replicas {
		fmt.Fprintf(&want, "release-%d=%d ", i, replicas)
	}
	return p.check(ctx, want.String(), "kubectl", "get", "deployments", "--all-namespaces", "--sort-by", ".spec.replicas",
		"-o", "jsonpath={range .items[*]}{.metadata.namespace}={.spec.replicas} {end}")
}

// runRollbackSteps deploys a change to a tenth of the releases, then lists the runs and plans to take that one back.
func (p *platform) runRollbackSteps(ctx context.Context) error {
	changed := len(p.replicas) / 10
	err := p.writeValues(changed)
	if err == nil {
		_, err = p.run(ctx, p.cluster, p.deployJob())
	}
	history, rollback := p.deployerJob("history"), p.deployerJob("rollback", "--diff-run")
	history.output, rollback.output = "2 runs", fmt.Sprintf("%d update", changed)
	for err == nil && p.repeats(p.result, listRuns) {
		err = p.measure(ctx, p.result, listRuns, history)
	}
	for err == nil && p.repeats(p.result, planRollback) {
		err = p.measure(ctx, p.result, planRollback, rollback)
	}
	return err
}

func (p *platform) file() string { return filepath.Join(p.dir, "project.yaml") }

func (p *platform) deployerJob(args ...string) job {
	return single(slices.Concat([]string{p.deployer}, args, []string{"-e", "bench", "--project", p.file()})...)
}

func (p *platform) deployJob() job {
	if p.tool == helmfile {
		return single("helmfile", "sync", "--concurrency", "4", "--file", p.file())
	}
	return p.deployerJob("deploy", "-y", "--wait=false")
}

func (p *platform) writeProject(ctx context.Context) error {
	from, encrypted := p.repository, p.result.app == encryptedReleases
	text := "apiVersion: deployer/v1\nkind: Project\nname: bench\nenvironments: {bench: {clusters: [{context: local}]}}\napps:\n"
	chart := fmt.Sprintf("chart: %s, repo: %q", from.chart, from.URL)
	if p.tool == helmfile {
		text, chart = fmt.Sprintf("repositories: [{name: bench, url: %q}]\nreleases:\n", from.URL), "chart: bench/"+from.chart
	}
	for i := range p.replicas {
		values := valuesFile(i)
		if encrypted {
			values += ", " + secretsFile(i)
		}
		text += fmt.Sprintf("- {name: release-%d, namespace: release-%[1]d, createNamespace: true, %s, version: %q, values: [%s]}\n", i, chart, from.version, values)
	}
	err := writeFile(p.file(), []byte(text))
	if err == nil && encrypted {
		err = p.encryptSecrets(ctx, len(p.replicas))
	}
	return err
}

// writeValues writes every release's file, with one more replica in the first few.
func (p *platform) writeValues(changed int) (err error) {
	for i := range p.replicas {
		if i < changed {
			p.replicas[i]++
		}
		err = cmp.Or(err, writeFile(filepath.Join(p.dir, valuesFile(i)), fmt.Appendf(nil, "replicaCount: %d\n", p.replicas[i])))
	}
	return err
}

func valuesFile(release int) string { return fmt.Sprintf("values/release-%d.yaml", release) }

func (rs results) projectTargets(r *result) []target {
	few := rs.find(fewReleases, deployer)
	switch r.app {
	case encryptedReleases:
		longer := func(s step) target {
			return target{string(s) + ": seconds more than without them", r.seconds(s) - few.seconds(s), false, 2}
		}
		return []target{longer(firstInstall), longer(unchanged), longer(oneValue)}
	case manyReleases:
		twice := func(s step) target {
			return target{string(s) + ": times the unchanged deploy", r.seconds(s) / r.seconds(unchanged), false, 2}
		}
		growth := target{"unchanged deploy: times its time with 50 releases", r.seconds(unchanged) / few.seconds(unchanged), false, 12}
		return []target{growth, writesTarget(r), twice(listRuns), twice(planRollback)}
	}
	return []target{
		rs.fasterTarget(r, firstInstall, helmfile, 15), rs.fasterTarget(r, unchanged, helmfile, 200), rs.fasterTarget(r, oneValue, helmfile, 25),
		requestsTarget(r, 100), writesTarget(r), roundTripsTarget(r),
	}
}
