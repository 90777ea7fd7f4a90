package sops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// The exit codes of sops.
const (
	exitBadMAC      = 24
	exitBadValue    = 25
	exitMACMismatch = 51
	exitNoKey       = 128
)

// run has sops decrypt a text of a format such as yaml or dotenv. The plain text only passes through a pipe.
func run(ctx context.Context, format string, text []byte) ([]byte, error) {
	// Only recent versions of sops read their standard input.
	file, err := os.CreateTemp("", "deployer-sops-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, "sops", "--decrypt", "--input-type", format, "--output-type", format, file.Name())
	var stderr bytes.Buffer
	// An agent that sops has started may keep the pipes open.
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	plain, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return nil, explain(err, strings.TrimSpace(stderr.String()))
	}
	return plain, nil
}

func explain(err error, stderr string) error {
	exit, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("it is encrypted with SOPS, but the program sops is not on PATH; install it from https://getsops.io")
	case !ran:
		return fmt.Errorf("running sops: %w", err)
	}
	switch exit.ExitCode() {
	case exitNoKey:
		// The last paragraph explains key groups in general.
		tried, _, _ := strings.Cut(stderr, "\n\nRecovery failed")
		return fmt.Errorf("it is encrypted with SOPS, and no key that opens it is available. sops says:\n%s", tried)
	case exitBadMAC, exitBadValue, exitMACMismatch:
		return errors.New("it was changed after SOPS encrypted it, so it fails its integrity check; edit it with `sops edit`")
	}
	return fmt.Errorf("sops cannot decrypt it (%w): %s", err, stderr)
}
