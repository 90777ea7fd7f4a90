package ui

import (
	"errors"
	"io"
	"syscall"
)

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
