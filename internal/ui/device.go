package ui

import (
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/term"
)

// device is what a stream is connected to.
type device struct {
	terminal bool
	// escapes means that the system passes escape sequences on to the terminal.
	escapes bool
	fd      int
}

func deviceOf(w io.Writer) device {
	file, ok := w.(*os.File)
	if !ok {
		return device{}
	}
	terminal := term.IsTerminal(int(file.Fd()))
	return device{terminal: terminal, escapes: terminal && enableEscapes(file), fd: int(file.Fd())}
}

func sameFile(a, b io.Writer) bool {
	stat := func(w io.Writer) (info os.FileInfo) {
		if file, ok := w.(*os.File); ok {
			info, _ = file.Stat()
		}
		return info
	}
	return os.SameFile(stat(a), stat(b))
}

// takesEscapes reports whether colours and cursor movement work.
func (d device) takesEscapes() bool { return d.escapes && os.Getenv("TERM") != "dumb" }

func (d device) wantsColor() bool {
	force := os.Getenv("FORCE_COLOR")
	if os.Getenv("NO_COLOR") != "" || force == "0" || force == "false" {
		return false
	}
	return force != "" || d.takesEscapes()
}

// size queries the terminal on every call, since a window can be resized.
func (d device) size() (width, height int) {
	if width, height, err := term.GetSize(d.fd); err == nil && width > 0 && height > 0 {
		return width, height
	}
	return 80, 24
}

// OnClosedPipe sets the function to call when a write to stdout or stderr fails with EPIPE. It must come before any output.
func (u *UI) OnClosedPipe(closed func()) {
	u.stdout.sink.closed, u.stderr.sink.closed = closed, closed
}

// sink is the writer below a stream's buffer.
type sink struct {
	io.Writer
	closed func()
}

func (s *sink) Write(p []byte) (int, error) {
	n, err := s.Writer.Write(p)
	if errors.Is(err, syscall.EPIPE) && s.closed != nil {
		s.closed()
	}
	return n, err
}
