package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/deployer/deployer/internal/testcluster"
)

// stepBudget ends the repeats of a slow step, whose time varies less.
const stepBudget = 2500 * time.Millisecond

// trial is the work of one tool on a cluster of its own.
type trial struct {
	*bench
	tool    string
	dir     string
	cluster *testcluster.Cluster
	// env is added to the tool's environment.
	env []string
}

// onCluster runs a trial on a fresh control plane.
func (b *bench) onCluster(ctx context.Context, tool string, work func(*trial) error) (err error) {
	t := &trial{bench: b, tool: tool}
	// A new folder each time: client-go caches certificates by their path.
	if t.dir, err = os.MkdirTemp(b.work, "trial-"); err != nil {
		return err
	}
	defer os.RemoveAll(t.dir)
	clusterDir := filepath.Join(t.dir, "cluster")
	if err := execute(ctx, "hack/cluster", "up", "--bare", clusterDir); err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, execute(context.WithoutCancel(ctx), "hack/cluster", "down", clusterDir))
	}()
	if t.cluster, err = testcluster.Open(filepath.Join(clusterDir, "kubeconfig"), filepath.Join(clusterDir, "audit.log")); err != nil {
		return err
	}
	return work(t)
}

// takeTurns runs a trial for each result, and then again for each further round, so that a slow minute of the machine
// does not fall on one tool alone. A tool that fails keeps the figures it has, and the others still run.
func (b *bench) takeTurns(ctx context.Context, rounds int, all results, work func(*trial, *result) error) error {
	var failures []error
	for range rounds {
		for _, r := range all {
			if r.err != nil || ctx.Err() != nil {
				continue
			}
			log.Printf("%s: %s", r.app, r.tool)
			round := result{app: r.app, tool: r.tool}
			if r.err = b.onCluster(ctx, r.tool, func(t *trial) error { return work(t, &round) }); r.err != nil {
				failures = append(failures, fmt.Errorf("%s: %s: %w", r.app, r.tool, r.err))
			}
			r.merge(round)
		}
	}
	return errors.Join(failures...)
}

// repeats reports whether a step should be measured once more.
func (b *bench) repeats(r *result, s step) bool {
	var spent time.Duration
	for _, run := range r.runs[s] {
		spent += run.wall
	}
	return len(r.runs[s]) < b.runs && spent < stepBudget
}

// measure runs a job with an empty cache folder, as in CI, and adds its figures to a step's.
func (t *trial) measure(ctx context.Context, r *result, s step, j job) (err error) {
	if err := os.RemoveAll(filepath.Join(t.dir, ".cache")); err != nil {
		return err
	}
	var f figures
	requests, auditErr := t.cluster.Record(ctx, func() {
		if s == unchangedAfar || s == oneValueAfar {
			f, err = t.runFromAfar(ctx, j)
		} else {
			f, err = t.run(ctx, t.cluster, j)
		}
	})
	if err := errors.Join(err, auditErr); err != nil {
		return fmt.Errorf("%s: %w", s, err)
	}
	f.requests, f.writes = len(requests), len(requests.Writes())
	r.add(s, f)
	return nil
}

// check runs a command that must print a text.
func (t *trial) check(ctx context.Context, output string, args ...string) error {
	_, err := t.run(ctx, t.cluster, job{commands: [][]string{args}, output: output})
	return err
}

// run runs a job's commands and returns their total time and highest peak of memory.
func (t *trial) run(ctx context.Context, cluster *testcluster.Cluster, j job) (figures, error) {
	var total figures
	file := filepath.Join(t.dir, "measured")
	for _, args := range j.commands {
		var output bytes.Buffer
		cmd := exec.CommandContext(ctx, filepath.Join(t.work, "measure"), append([]string{file}, args...)...)
		// Nothing of the user's environment may point a tool at another cluster.
		cmd.Env = append([]string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + t.dir, "KUBECONFIG=" + cluster.Kubeconfig, "KUBECTL_APPLYSET=true", "HELMFILE_UPGRADE_NOTICE_DISABLED=1",
		}, t.env...)
		cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, time.Second
		err := cmd.Run()
		if cmd.ProcessState.ExitCode() != j.exitCode || !bytes.Contains(output.Bytes(), []byte(j.output)) {
			tail := output.Bytes()[max(0, output.Len()-1000):]
			return total, errors.Join(fmt.Errorf("%s did not do its job:\n%s", strings.Join(args, " "), tail), err)
		}

		measured, err := os.ReadFile(file)
		if err != nil {
			return total, err
		}
		var f figures
		if _, err := fmt.Sscan(string(measured), &f.wall, &f.cpu, &f.peakBytes); err != nil {
			return total, err
		}
		total.wall, total.cpu = total.wall+f.wall, total.cpu+f.cpu
		total.peakBytes = max(total.peakBytes, f.peakBytes)
	}
	return total, nil
}
