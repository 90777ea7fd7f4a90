package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"slices"
	"time"
)

var stackFolder = flag.String("chart", "", "the folder of kube-prometheus-stack with its dependencies in charts/; without it the suite chart measures nothing")

const (
	stack = "kube-prometheus-stack"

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
	for _, s := range []step{unchanged, oneValue, oneValueAfar} {
		for err == nil && t.repeats(r, s) {
			if s != unchanged {
				days++
			}
			err = t.deployStack(ctx, r, s, days)
		}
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
	return t.check(ctx, retention, "kubectl", "get", "prometheuses", "-o", "jsonpath={.items[0].spec.retention}")
}

func (rs results) chartTargets(r *result) []target {
	return []target{
		rs.fasterTarget(r, firstInstall, helm, 1.2), rs.fasterTarget(r, unchanged, helm, 10), writesTarget(r), rs.fasterTarget(r, oneValue, helm, 6),
		{string(oneValue) + ": peak memory, MB", r.figure(oneValue, figures.megabytes), false, 150},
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
