// Command bench measures deployer beside its peers, each on a fresh
// control plane without controllers, and prints the figures as Markdown.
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
	deployer     string // the binary
	work         string // a scratch folder, which holds the program that measures
	runs, rounds int
	delay        time.Duration
	apps, tools  []string
}

// suite is a group of measurements. One that fails returns the figures that it has.
type suite struct {
	name string
	run  func(*bench, context.Context) (string, error)
}

var suites = []suite{
	{"manifests", (*bench).manifests},
	{"project", (*bench).project},
	{"chart", (*bench).helmChart},
	{"startup", (*bench).startup},
}

func main() {
	log.SetFlags(0)
	var b bench
	var names []string
	for _, s := range suites {
		names = append(names, s.name)
	}
	chosen := flag.String("suites", strings.Join(names, ","), "suites, separated by commas")
	apps := flag.String("apps", "1000", "apps of the suite manifests, separated by commas: a number of objects to generate, or a folder")
	tools := flag.String("tools", strings.Join(allTools, ","), "tools of the suite manifests, separated by commas")
	doc := flag.String("doc", "", "a Markdown file in which to replace each suite's figures")
	flag.StringVar(&b.deployer, "deployer", "bin/deployer", "the deployer binary")
	flag.IntVar(&b.runs, "runs", 7, "most runs of each repeatable step in a round; the median counts")
	flag.IntVar(&b.rounds, "rounds", 3, "how often each tool gets a fresh cluster")
	flag.DurationVar(&b.delay, "delay", 50*time.Millisecond, "delay added to each request in the steps from afar")
	flag.Parse()
	b.apps, b.tools = strings.Split(*apps, ","), strings.Split(*tools, ",")

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := errors.Join(checkChoices("suite", strings.Split(*chosen, ","), names), checkChoices("tool", b.tools, allTools))
	if err == nil {
		err = b.run(ctx, strings.Split(*chosen, ","), *doc)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func checkChoices(what string, chosen, known []string) error {
	for _, name := range chosen {
		if !slices.Contains(known, name) {
			return fmt.Errorf("unknown %s %q; choose from %s", what, name, strings.Join(known, ", "))
		}
	}
	return nil
}

func (b *bench) run(ctx context.Context, chosen []string, doc string) (err error) {
	if b.runs < 1 || b.rounds < 1 {
		return errors.New("-runs and -rounds must be at least 1")
	}
	if b.work, err = os.MkdirTemp("", "deployer-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.work)
	if err := execute(ctx, "go", "build", "-o", b.work, "./hack/bench/measure"); err != nil {
		return err
	}

	var failures []error
	for _, s := range suites {
		if !slices.Contains(chosen, s.name) {
			continue
		}
		text, err := s.run(b, ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		fmt.Print(text)
		if err == nil && doc != "" && text != "" {
			err = updateDoc(doc, s.name, text)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// updateDoc replaces what stands between <!-- bench NAME --> and the next <!-- end -->.
func updateDoc(path, name, text string) error {
	const end = "<!-- end -->"
	start := "<!-- bench " + name + " -->\n"
	doc, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(doc), start)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return fmt.Errorf("%s has no place for the suite %s", path, name)
	}
	return writeFile(path, []byte(before+start+text+"\n"+end+after))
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
