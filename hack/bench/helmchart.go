package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"
)

var stackFolder = flag.String("chart", "", "the folder of kube-prometheus-stack with its dependencies in charts/; without it the suite chart measures nothing")

const (
	stack = "kube-prometheus-stack"

	firstInstall step = "first install"
	emptyCache   step = "unchanged, empty cache"
	oneValue     step = "one-value upgrade"

	maxVersionMilliseconds = 30
)

// helmChart has deployer and Helm install a large published chart, deploy it again, and change one value.
func (b *bench) helmChart(ctx context.Context) (string, error) {
	if *stackFolder == "" {
		log.Printf("%s: skipped, since -chart is not given", stack)
		return "", nil
	}
	all := results{{app: stack, tool: deployer}, {app: stack, tool: helm}}
	err := b.takeTurns(ctx, b.rounds, all, func(t *trial, r *result) error { return t.runChartSteps(ctx, r) })
	return report(all, all.chartTargets), err
}

func (t *trial) runChartSteps(ctx context.Context, r *result) error {
	days := 100
	err := t.deployStack(ctx, r, firstInstall, days)
	for err == nil && t.repeats(r, unchanged) {
		err = t.deployStack(ctx, r, unchanged, days)
	}
	// Helm keeps no cache that this would use.
	for err == nil && t.tool == deployer && t.repeats(r, emptyCache) {
		if err = os.RemoveAll(filepath.Join(t.dir, ".cache")); err == nil {
			err = t.deployStack(ctx, r, emptyCache, days)
		}
	}
	for err == nil && t.repeats(r, oneValue) {
		days++
		err = t.deployStack(ctx, r, oneValue, days)
	}
	return err
}

// deployStack measures a deploy with a retention of some days, and checks that the cluster has that value.
func (t *trial) deployStack(ctx context.Context, r *result, s step, days int) error {
	retention := fmt.Sprintf("%dd", days)
	command := []string{t.deployer, "deploy", "-y", "--wait=false", "-a", "bench", "--chart", *stackFolder}
	if t.tool == helm {
		command = []string{"helm", "upgrade", "--install", "bench", *stackFolder}
	}
	// No controller would run a hook's Job.
	j := single(slices.Concat(command, []string{"--no-hooks", "--set", "prometheus.prometheusSpec.retention=" + retention})...)
	if err := t.measure(ctx, r, s, j); err != nil {
		return err
	}
	check := single("kubectl", "get", "prometheuses", "-o", "jsonpath={.items[0].spec.retention}")
	check.output = retention
	_, err := t.run(ctx, t.cluster, check)
	return err
}

func (rs results) chartTargets(r *result) []target {
	faster := func(s, helmStep step, limit float64) target {
		return target{string(s) + ": times as fast as Helm", rs.find(stack, helm).seconds(helmStep) / r.seconds(s), true, limit}
	}
	return []target{
		faster(unchanged, unchanged, 10), faster(emptyCache, unchanged, 10), writesTarget(r),
		faster(firstInstall, firstInstall, 1), faster(oneValue, oneValue, 3),
	}
}

// startup measures what every command pays for the libraries that are linked.
func (b *bench) startup(ctx context.Context) (string, error) {
	var runs []figures
	for range 3 * b.runs {
		start := time.Now()
		if err := execute(ctx, b.deployer, "version"); err != nil {
			return "", err
		}
		runs = append(runs, figures{wall: time.Since(start)})
	}
	reached := target{value: summarise(runs).wall.Seconds() * 1000, limit: maxVersionMilliseconds}
	return "\n### Start-up\n\n" + table([]string{"target", deployer}, [][]string{{"`deployer version`, ms", reached.String()}}), nil
}
