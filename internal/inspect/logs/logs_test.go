package logs

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/testcluster/stage"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	running  = "containerStatuses: [{name: web, state: {running: {}}}, {name: side, state: {waiting: {}}}]"
	finished = "containerStatuses: [{name: web, state: {terminated: {exitCode: 0}}}, {name: side, state: {terminated: {exitCode: 0}}}]"
)

// output collects lines as "pod container text", and warnings among them.
type output struct {
	mu    sync.Mutex
	lines []string
}

func (o *output) emit(line Line) {
	o.mu.Lock()
	defer o.mu.Unlock()
	pod, _, _ := strings.Cut(line.Pod, "-")
	o.lines = append(o.lines, pod+" "+line.Container+" "+line.Text)
}

func (o *output) warn(err error) { o.emit(Line{"warning", "", err.Error()}) }

func (o *output) all() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.lines)
}

func (o *output) await(t *testing.T, lines ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.ElementsMatch(c, lines, o.all()) }, stage.Patience, stage.Tick)
}

// newStage serves logs of one line, which tells what was asked for.
func newStage(t *testing.T) *stage.Stage {
	t.Parallel()
	s := stage.New(t)
	s.Logs = func(w http.ResponseWriter, r *http.Request, _ string) {
		_, _ = fmt.Fprintf(w, "tail=%s\r\n", r.FormValue("tailLines"))
	}
	return s
}

func newPod(s *stage.Stage, name, annotations, status string) *resources.Object {
	pod := s.Create("{apiVersion: v1, kind: Pod, metadata: {name: %s, annotations: {%s}}, spec: {initContainers: [{name: init, image: i}], %s}}", name, annotations, stage.PodSpec)
	s.SetStatus(pod, status)
	return pod
}

func TestStreamChoosesContainers(t *testing.T) {
	s := newStage(t)
	roots := []*resources.Object{s.Deployment("app", 1, "")}
	s.SetStatus(s.Pods("", 1)[0], running)
	roots = append(roots, newPod(s, "bare", "", "initContainerStatuses: [{name: init, state: {terminated: {exitCode: 0}}}], "+finished))
	newPod(s, "stranger", "", running)

	for _, c := range []struct {
		options Options
		want    []string
	}{
		{Options{Lines: 5}, []string{"app web tail=5", "bare init tail=5", "bare web tail=5", "bare side tail=5"}},
		{Options{Lines: -1, PodName: "app%"}, []string{"app web tail="}},
		{Options{Lines: 1, Containers: []string{"in*", "side"}}, []string{"bare init tail=1", "bare side tail=1"}},
	} {
		var out output
		require.NoError(t, Stream(t.Context(), s.Client, roots, c.options, out.emit, out.warn))
		assert.Equal(t, c.want, out.all())
	}
}

func TestStreamSurvivesLongLinesAndBadLogs(t *testing.T) {
	s := newStage(t)
	long := strings.Repeat("x", 3<<20)
	s.Logs = func(w http.ResponseWriter, r *http.Request, _ string) {
		if r.FormValue("container") == "web" {
			http.Error(w, "no kubelet", http.StatusBadGateway)
		} else {
			_, _ = fmt.Fprint(w, long+"\n\nunfinished")
		}
	}
	var out output
	require.NoError(t, Stream(t.Context(), s.Client, []*resources.Object{newPod(s, "p", "", finished)}, Options{}, out.emit, out.warn))
	lines := out.all()
	require.Len(t, lines, 4)
	assert.Contains(t, lines[0], "warning  reading the log of container web")
	assert.Len(t, lines[1], len("p side ")+len(long))
	assert.Equal(t, []string{"p side ", "p side unfinished"}, lines[2:])
}

func TestStreamFailsWithoutAnyLog(t *testing.T) {
	s := newStage(t)
	s.Logs = func(w http.ResponseWriter, r *http.Request, _ string) { http.NotFound(w, r) }
	var out output
	stream := func(pod *resources.Object, options Options) error {
		return Stream(t.Context(), s.Client, []*resources.Object{pod}, options, out.emit, out.warn)
	}
	pending := newPod(s, "pending", "", "phase: Pending")
	require.ErrorContains(t, stream(pending, Options{}), "none of the containers has started")
	require.NoError(t, stream(pending, Options{PodName: "other"}))
	assert.Contains(t, out.all()[0], "no pod with a matching container")
	require.ErrorContains(t, stream(newPod(s, "p", "", running), Options{}), "no log could be read")
	assert.Contains(t, out.all()[1], "404 Not Found")
}

func TestStreamFailsWithoutPermission(t *testing.T) {
	s := newStage(t)
	roots := []*resources.Object{newPod(s, "p", "", running)}
	user := s.User("{apiGroups: [''], resources: [pods], verbs: [get]}")
	for _, follow := range []bool{false, true} {
		var out output
		assert.ErrorContains(t, Stream(t.Context(), user, roots, Options{Follow: follow}, out.emit, out.warn), `cannot list resource "pods"`)
	}
}

func TestStreamFollowsLaterPodsAndRestarts(t *testing.T) {
	for name, verbs := range map[string]string{"watching": "[list, watch]", "polling": "[list]"} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			app := s.Deployment("app", 1, "")
			first := s.Pods("", 1)[0]
			s.SetStatus(first, running)
			user := s.User("{apiGroups: ['', apps], resources: [pods, replicasets], verbs: " + verbs + "}")
			var out output
			ctx, cancel := context.WithCancel(t.Context())
			ended := make(chan error, 1)
			go func() {
				ended <- Stream(ctx, user, []*resources.Object{app}, Options{Follow: true, Lines: 5}, out.emit, out.warn)
			}()
			out.await(t, "app web tail=5")

			s.SetStatus(first, "containerStatuses: [{name: web, restartCount: 1, state: {running: {}}}]")
			out.await(t, "app web tail=5", "app web tail=")

			newPod(s, "stranger", "", running)
			s.Patch(app, "{spec: {template: {metadata: {labels: {new: pod}}}}}")
			s.SetStatus(s.Pods("new=pod", 1)[0], "containerStatuses: [{name: side, state: {running: {}}}]")
			out.await(t, "app web tail=5", "app web tail=", "app side tail=")
			cancel()
			assert.NoError(t, <-ended)
		})
	}
}

func TestFollowingResumesABrokenStream(t *testing.T) {
	s := newStage(t)
	serve := s.Logs
	var requests atomic.Int32
	s.Logs = func(w http.ResponseWriter, r *http.Request, pod string) {
		if requests.Add(1) == 1 {
			w.Header().Set("Content-Length", "1000")
		}
		serve(w, r, pod)
	}
	var out output
	f := Follow(t.Context(), s.Client, true, out.emit, out.warn)
	defer f.Stop()
	f.Add(newPod(s, "p", "", running))
	out.await(t, "p web tail=", "p web tail=0", "warning  reading the log of container web in pod "+s.Namespace+"/p: unexpected EOF")
}
