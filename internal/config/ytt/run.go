package ytt

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// idleTime is how long a worker is kept for the next script.
const idleTime = 3 * time.Second

var (
	timeLimit = 30 * time.Second

	errStopped = errors.New("the script was stopped")
	errEndless = fmt.Errorf("%w: it did not finish within %s", errStopped, timeLimit)
	errTooDeep = fmt.Errorf("%w: it recursed too deeply", errStopped)
	errTooBig  = fmt.Errorf("%w: it needed more than %d MiB of memory", errStopped, memoryLimit>>20)

	// running lets one script run at a time, and guards the variables below.
	running sync.Mutex
	current *worker
	// stopped holds, by script, why it was stopped. Such a script is not run again, or it would hit the same limit
	// for every further object.
	stopped = map[string]error{}
)

// run evaluates files that must yield one map. script is the user's part of them.
func run(script string, values map[string]any, files ...file) (map[string]any, error) {
	valuesText, err := json.Marshal(values)
	if err != nil {
		return nil, err
	}
	answer, err := ask(script, request{files, valuesText})
	if err != nil {
		return nil, err
	}
	if answer.Error != "" {
		return nil, errors.New(answer.Error)
	}
	// This decoder gives numbers the types that all other manifest data has.
	var result map[string]any
	err = kjson.Unmarshal(answer.Result, &result)
	return result, err
}

func ask(script string, r request) (answer response, err error) {
	running.Lock()
	defer running.Unlock()
	if err := stopped[script]; err != nil {
		return answer, err
	}
	// If the timer has fired, the worker has been killed.
	if current == nil || !current.kill.Stop() {
		if current, err = startWorker(); err != nil {
			return answer, fmt.Errorf("%w: starting a process for it: %w", errStopped, err)
		}
	}
	if answer, err = current.exchange(r); err != nil {
		current, stopped[script] = nil, err
	}
	return answer, err
}

// worker is the parent's end of a worker process.
type worker struct {
	cmd      *exec.Cmd
	requests *gob.Encoder
	answers  *gob.Decoder
	stderr   bytes.Buffer
	// kill ends the process when a script exceeds timeLimit, or after idleTime without a script.
	kill *time.Timer
	// wait returns once the process has ended.
	wait func() error
}

func startWorker() (*worker, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	w := &worker{cmd: &exec.Cmd{Path: program, Args: []string{workerName}}}
	w.cmd.Stderr = &w.stderr
	stdin, stdinErr := w.cmd.StdinPipe()
	stdout, stdoutErr := w.cmd.StdoutPipe()
	if err := errors.Join(stdinErr, stdoutErr, w.cmd.Start()); err != nil {
		return nil, err
	}
	w.requests, w.answers, w.wait = gob.NewEncoder(stdin), gob.NewDecoder(stdout), sync.OnceValue(w.cmd.Wait)
	w.kill = time.AfterFunc(timeLimit, func() { _ = w.end() })
	return w, nil
}

func (w *worker) end() error {
	_ = w.cmd.Process.Kill() // it may have ended by itself
	return w.wait()
}

// exchange sends a request and reads the answer. After an error the worker is gone.
func (w *worker) exchange(r request) (answer response, err error) {
	w.kill.Reset(timeLimit)
	if err = w.requests.Encode(r); err == nil {
		err = w.answers.Decode(&answer)
	}
	if !w.kill.Stop() {
		return answer, errEndless
	}
	if err == nil {
		w.kill.Reset(idleTime)
		return answer, nil
	}
	exit := w.end()
	switch crash := w.stderr.String(); {
	case strings.Contains(crash, "stack overflow"):
		return answer, errTooDeep
	case w.cmd.ProcessState.ExitCode() == exitOutOfMemory, strings.Contains(crash, "out of memory"):
		return answer, errTooBig
	}
	return answer, fmt.Errorf("%w: its process ended: %w", errStopped, exit)
}
