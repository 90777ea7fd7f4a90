package logs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	retryPause = time.Second
	// maxAttempts is how many times in a row reading a log may fail without yielding a line.
	maxAttempts = 5
)

// chooser says whether to show a container, and how many of its earlier lines.
type chooser func(pod *corev1.Pod, container string) (lines int, chosen bool)

// run is a container between two restarts. Each run has its own log.
type run struct {
	pod       types.UID
	container string
	restarts  int32
}

// containerLog is a log to read.
type containerLog struct {
	namespace, pod, container string
	lines                     int
	// done is closed when the log has been followed to its end.
	done chan struct{}
}

// session is the state that the watchers and readers of one command share.
type session struct {
	client *cluster.Client
	choose chooser
	// giveUp is called with the error when a permission is missing.
	giveUp func(error)
	// stopping is closed when the watchers should list the pods once more and end.
	stopping chan struct{}

	roots sync.Map // of types.UID
	// opened maps each run to the done channel of its log.
	opened            sync.Map
	watchers, readers sync.WaitGroup

	output    sync.Mutex
	onLine    func(Line)
	onWarning func(error)
	warned    map[string]bool
}

func newSession(c *cluster.Client, choose chooser, emit func(Line), warn func(error)) *session {
	s := &session{client: c, choose: choose, stopping: make(chan struct{}), onLine: emit, onWarning: warn, warned: map[string]bool{}}
	s.giveUp = s.warn
	return s
}

func (s *session) addRoot(o *resources.Object) { s.roots.Store(o.GetUID(), true) }

func (s *session) isRoot(uid types.UID) bool {
	_, found := s.roots.Load(uid)
	return found
}

func (s *session) emit(line Line) {
	s.output.Lock()
	defer s.output.Unlock()
	s.onLine(line)
}

// warn passes each distinct problem on once.
func (s *session) warn(err error) {
	s.output.Lock()
	defer s.output.Unlock()
	if !s.warned[err.Error()] {
		s.warned[err.Error()] = true
		s.onWarning(err)
	}
}

// wait returns once nothing of the session runs any more.
func (s *session) wait() {
	s.watchers.Wait()
	s.readers.Wait()
}

// shouldRetry passes an error, if any, to warn or giveUp. Unless that ends the work, it pauses and returns true.
func (s *session) shouldRetry(ctx context.Context, err error) bool {
	switch {
	case ctx.Err() != nil:
		return false
	case cluster.IsDenied(err):
		s.giveUp(err)
		return false
	case err != nil:
		s.warn(err)
	}
	select {
	case <-time.After(retryPause):
		return true
	case <-s.stopping:
	case <-ctx.Done():
	}
	return false
}

// follow reads a log until its container ends. A broken stream goes on from
// the present, so that no line shows twice.
func (s *session) follow(ctx context.Context, log containerLog) {
	defer close(log.done)
	for attempts := 1; attempts <= maxAttempts; attempts++ {
		shown, err := s.read(ctx, log, true)
		if err == nil || !s.shouldRetry(ctx, err) {
			return
		}
		if shown > 0 {
			log.lines, attempts = 0, 0
		}
	}
}

// read emits a log's lines and counts them. A pod that has gone is no error.
func (s *session) read(ctx context.Context, log containerLog, follow bool) (shown int, err error) {
	params := map[string]string{"container": log.container, "follow": strconv.FormatBool(follow)}
	if log.lines >= 0 {
		params["tailLines"] = strconv.Itoa(log.lines)
	}
	stream, err := s.client.Logs(ctx, log.namespace, log.pod, params)
	if err == nil {
		shown, err = s.emitAll(log, stream)
		_ = stream.Close()
	}
	if err == nil || cluster.IsGone(err) {
		return shown, nil
	}
	return shown, fmt.Errorf("reading the log of container %s in pod %s/%s: %w", log.container, log.namespace, log.pod, err)
}

// emitAll emits each line of a stream. It does not use bufio.Scanner, which fails on a long line.
func (s *session) emitAll(log containerLog, stream io.Reader) (shown int, err error) {
	for reader := bufio.NewReader(stream); err == nil; {
		var text string
		if text, err = reader.ReadString('\n'); text != "" {
			s.emit(Line{log.pod, log.container, strings.TrimRight(text, "\r\n")})
			shown++
		}
	}
	if errors.Is(err, io.EOF) {
		return shown, nil
	}
	return shown, err
}
