package ui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/deployer/deployer/internal/abandon"
)

const passYes = "Pass -y (--yes) to go ahead without being asked."

// Confirm asks whether to go on, and returns an error unless the answer is yes.
// Where stdin carried the manifests, in is nil and the terminal is asked.
func (u *UI) Confirm(ctx context.Context, in io.Reader) error {
	if u.envelope != nil {
		return errors.New("Cannot ask for confirmation with --json\n" + passYes)
	}
	if in == nil {
		terminal, err := os.Open(terminalPath())
		if err != nil {
			return errors.New("Asking for confirmation: stdin carries the manifests, and there is no terminal\n" + passYes)
		}
		defer terminal.Close()
		in = terminal
	}
	for {
		answer, err := u.ask(ctx, in, "Continue? [yN]: ")
		if err != nil {
			return err
		}
		switch strings.ToLower(strings.TrimSpace(answer)) {
		case "y", "yes":
			return nil
		case "", "n", "no":
			return errors.New("Stopped")
		}
	}
}

func terminalPath() string {
	if runtime.GOOS == "windows" {
		return "CONIN$"
	}
	return "/dev/tty"
}

func (u *UI) ask(ctx context.Context, in io.Reader, question string) (answer string, err error) {
	u.mu.Lock()
	u.write(u.notices, paragraph, question)
	u.flush()
	u.mu.Unlock()

	// A read cannot be cancelled, so it is abandoned after a signal.
	answer, err = abandon.Run(ctx, func() (string, error) { return readLine(in) })
	if err != nil || !u.notices.device.terminal {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.use(u.notices)
		_, _ = u.notices.WriteString(oneLine(answer) + "\n")
	}
	return answer, err
}

// readLine reads byte by byte, to leave the answers to later questions in the pipe.
func readLine(in io.Reader) (string, error) {
	var line []byte
	for next := make([]byte, 1); len(line) < 256; line = append(line, next[0]) {
		if _, err := io.ReadFull(in, next); err != nil && len(line) == 0 {
			return "", fmt.Errorf("Asking for confirmation: %w\n%s", err, passYes)
		} else if err != nil || next[0] == '\n' {
			break
		}
	}
	return string(line), nil
}
