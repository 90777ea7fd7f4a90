package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deployer/deployer/internal/testcluster"
)

// trial takes one tool and one app through the steps, on a cluster of their own.
type trial struct {
	*bench
	tool    string
	dir     string
	cluster *testcluster.Cluster
	kinds   kinds
}

func (b *bench) trial(ctx context.Context, a *app, r *result) (err error) {
	t := &trial{bench: b, tool: r.tool}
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
	if t.kinds, err = findKinds(t.cluster.Config, a); err != nil {
		return err
	}
	return t.runSteps(ctx, a, r)
}

func (t *trial) runSteps(ctx context.Context, a *app, r *result) (err error) {
	// Each run of the edit needs a new one, which its diff previews.
	order := slices.Concat([]step{create}, slices.Repeat([]step{unchanged}, t.runs), slices.Repeat([]step{diff, edit}, t.runs))
	samples := map[step][]figures{}
	for i, s := range order {
		if s == diff {
			a = a.withEdit("edit-" + strconv.Itoa(i))
		}
		j, err := t.prepare(ctx, s, a)
		if err != nil {
			return fmt.Errorf("preparing %s: %w", s, err)
		}
		if len(j.commands) == 0 {
			continue
		}
		f, err := t.audited(ctx, j)
		if err == nil && s != diff {
			err = t.verify(ctx, a)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
		samples[s] = append(samples[s], f)
		r.steps[s] = summarise(samples[s])
	}
	if t.tool == deployer || t.tool == deployerSSA {
		r.roundTrips, r.delayedWall, err = t.countRoundTrips(ctx, a)
	}
	return err
}

func (t *trial) audited(ctx context.Context, j job) (f figures, err error) {
	requests, auditErr := t.cluster.Record(ctx, func() { f, err = t.run(ctx, t.cluster, j) })
	f.requests, f.writes = len(requests), len(requests.Writes())
	return f, errors.Join(err, auditErr)
}

// run runs a job's commands and returns their total time and highest peak of memory.
func (t *trial) run(ctx context.Context, cluster *testcluster.Cluster, j job) (figures, error) {
	var total figures
	file := filepath.Join(t.dir, "measured")
	for _, args := range j.commands {
		var output bytes.Buffer
		cmd := exec.CommandContext(ctx, filepath.Join(t.work, "measure"), append([]string{file}, args...)...)
		// Nothing of the user's environment may point a tool at another cluster.
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.dir, "KUBECONFIG=" + cluster.Kubeconfig, "KUBECTL_APPLYSET=true"}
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
		if _, err := fmt.Sscan(string(measured), &f.wall, &f.peakBytes); err != nil {
			return total, err
		}
		total.wall += f.wall
		total.peakBytes = max(total.peakBytes, f.peakBytes)
	}
	return total, nil
}
