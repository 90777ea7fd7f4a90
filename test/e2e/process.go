package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
)

// Result is what a command did.
type Result struct {
	Stdout, Stderr string
	// Code is the exit code, or -1 after death by a signal.
	Code int
}

// Output returns stdout and stderr together.
func (r Result) Output() string { return r.Stdout + r.Stderr }

func (r Result) String() string {
	return fmt.Sprintf("exit code %d\n--- stdout\n%s--- stderr\n%s", r.Code, r.Stdout, r.Stderr)
}

// Process is a command in the background. It is killed when the test ends.
type Process struct {
	env            *Env
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
	done           chan struct{}
	timedOut       bool
}

// Start runs deployer in the background.
func (e *Env) Start(args ...string) *Process {
	e.t.Helper()
	switch {
	case e.ssa == nil:
	case *e.ssa:
		// First, so that a test's own --ssa=false wins.
		args = append([]string{"--ssa"}, args...)
	default:
		// Not the flag, which a test's own --ssa-force would contradict.
		e = e.with(func(e *Env) { e.environ = slices.Concat([]string{"DEPLOYER_SSA=false"}, e.environ) })
	}
	return e.start(e.program, args)
}

func (e *Env) start(program string, args []string) *Process {
	e.t.Helper()
	args = slices.Clone(args)
	for i, arg := range args {
		args[i] = e.Expand(arg)
	}
	ctx, cancel := context.WithTimeout(e.t.Context(), patience)
	p := &Process{env: e, cmd: exec.CommandContext(ctx, program, args...), done: make(chan struct{})}
	e.t.Cleanup(cancel)
	p.cmd.Dir, p.cmd.Env, p.cmd.WaitDelay = e.Dir, e.variables(), time.Second
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = strings.NewReader(e.stdin), &p.stdout, &p.stderr
	require.NoError(e.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // the exit code tells
		p.timedOut = ctx.Err() != nil
		close(p.done)
	}()
	e.t.Cleanup(func() {
		<-p.done
		if e.t.Failed() {
			e.t.Logf("%s %s: %.8000s", filepath.Base(program), strings.Join(args, " "), p.result())
		}
	})
	return p
}

// steering matches the developer's variables that would change what a command does.
var steering = regexp.MustCompile(`^(DEPLOYER_|KAPP_|KUBE|HELM_|NO_COLOR=|FORCE_COLOR=)`)

func (e *Env) variables() []string {
	return slices.Concat(slices.DeleteFunc(os.Environ(), steering.MatchString), []string{
		"KUBECONFIG=" + e.Cluster.Kubeconfig,
		"KUBECACHEDIR=" + filepath.Join(binDir, "cache", e.ID),
		"PATH=" + binDir + string(os.PathListSeparator) + os.Getenv("PATH"),
	}, e.environ)
}

// Wait waits for the command to end.
func (p *Process) Wait() Result {
	p.env.t.Helper()
	<-p.done
	require.False(p.env.t, p.timedOut, "the command did not end within %s", patience)
	result := p.result()
	require.NotContains(p.env.t, result.Stderr, "\ngoroutine ", "the command panicked")
	require.NotContains(p.env.t, result.Stderr, "WARNING: DATA RACE")
	return result
}

func (p *Process) result() Result {
	return Result{Stdout: p.stdout.String(), Stderr: p.stderr.String(), Code: p.cmd.ProcessState.ExitCode()}
}

// Running tells whether the command has not ended yet.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Signal sends a signal, unless the command has ended.
func (p *Process) Signal(signal os.Signal) {
	_ = p.cmd.Process.Signal(signal)
}

// Kill ends the command as kill -9 does, and waits until it is gone.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.done
}

// AwaitOutput waits until the command has printed text on stdout or stderr.
func (p *Process) AwaitOutput(text string) {
	p.env.t.Helper()
	p.env.Eventually("the output "+text, func() bool {
		running := p.Running()
		found := strings.Contains(p.stdout.String()+p.stderr.String(), text)
		require.True(p.env.t, found || running, "the command ended without printing %q", text)
		return found
	})
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
