// Command bench measures deployer beside kubectl, Helm and a floor, each on a
// fresh control plane without controllers, and prints the figures as Markdown.
// Run it with `make bench`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// bench holds what all measurements share.
type bench struct {
	deployer string // the binary
	work     string // a scratch folder, which holds the helper programs
	runs     int
	delay    time.Duration
}

func main() {
	log.SetFlags(0)
	var b bench
	apps := flag.String("apps", "1000", "apps, separated by commas: a number of objects to generate, or a folder of manifests")
	tools := flag.String("tools", strings.Join(allTools, ","), "tools, separated by commas")
	chart := flag.String("svg", "bin/bench.svg", "where to draw the chart")
	flag.StringVar(&b.deployer, "deployer", "bin/deployer", "the deployer binary")
	flag.IntVar(&b.runs, "runs", 3, "runs of each repeatable step; the median counts")
	flag.DurationVar(&b.delay, "delay", 50*time.Millisecond, "delay added to each request to count deployer's round trips")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx, strings.Split(*apps, ","), strings.Split(*tools, ","), *chart)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(ctx context.Context, appNames, toolNames []string, chart string) (err error) {
	apps, err := b.checkOptions(appNames, toolNames)
	if err != nil {
		return err
	}
	if b.work, err = os.MkdirTemp("", "deployer-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.work)
	if err := execute(ctx, "go", "build", "-o", b.work, "./hack/bench/floor", "./hack/bench/measure"); err != nil {
		return err
	}

	// A tool that fails keeps the figures it has, and the others still run.
	var all results
	var failures []error
	for _, a := range apps {
		for _, name := range toolNames {
			log.Printf("%s: %s", a.name, name)
			r := &result{app: a.name, objects: len(a.objects()), tool: name, steps: map[step]figures{}}
			if r.err = b.trial(ctx, a, r); ctx.Err() != nil {
				return ctx.Err()
			} else if r.err != nil {
				failures = append(failures, fmt.Errorf("%s: %s: %w", a.name, name, r.err))
			}
			all = append(all, r)
		}
	}
	fmt.Print(b.report(all))
	return errors.Join(append(failures, writeFile(chart, []byte(drawChart(all))))...)
}

func (b *bench) checkOptions(appNames, toolNames []string) ([]*app, error) {
	if b.runs < 1 {
		return nil, errors.New("-runs must be at least 1")
	}
	for _, name := range toolNames {
		if !slices.Contains(allTools, name) {
			return nil, fmt.Errorf("unknown tool %q; choose from %s", name, strings.Join(allTools, ", "))
		}
	}
	var apps []*app
	for _, name := range appNames {
		a, err := openApp(name)
		if err != nil {
			return nil, err
		}
		apps = append(apps, a)
	}
	return apps, nil
}

func execute(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stderr = os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // lets hack/cluster clean up
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", strings.Join(args, " "), err)
	}
	return nil
}

func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}
