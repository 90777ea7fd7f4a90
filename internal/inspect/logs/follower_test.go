package logs

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/testcluster/stage"
)

const asking = names.DeployLogs + ": ''"

func TestDeployPolicy(t *testing.T) {
	type annotations = map[string]string
	start := time.Now()
	for _, c := range []struct {
		annotations        annotations
		all, new, existing bool
	}{
		{},
		{all: true, new: true, existing: true},
		{annotations: annotations{names.DeployLogs: ""}, new: true},
		{annotations: annotations{names.DeployLogs: "for-new"}, new: true},
		{annotations: annotations{names.DeployLogs: "for-existing"}, existing: true},
		{annotations: annotations{names.DeployLogs: "for-new-or-existing"}, new: true, existing: true},
		{annotations: annotations{names.DeployLogs: "never"}},
		{annotations: annotations{names.DeployLogs: "", names.DeployLogsContainers: "side, web"}, new: true},
		{annotations: annotations{names.DeployLogs: "", names.DeployLogsContainers: "side"}},
	} {
		for created, want := range map[time.Time]bool{start: c.new, start.Add(-time.Second): c.existing} {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: c.annotations, CreationTimestamp: metav1.NewTime(created)}}
			_, chosen := deployPolicy{c.all, start}.choose(pod, "web")
			assert.Equal(t, want, chosen, "%+v, created %v after the start", c, created.Sub(start))
		}
	}
}

func TestAsksForLogs(t *testing.T) {
	metadata := "metadata: {annotations: {" + asking + "}}"
	for text, want := range map[string]bool{
		"{apiVersion: v1, kind: Pod, %s}":                                                      true,
		"{apiVersion: batch/v1, kind: Job, %s}":                                                false,
		"{apiVersion: batch/v1, kind: Job, spec: {template: {%s}}}":                            true,
		"{apiVersion: batch/v1, kind: CronJob, spec: {jobTemplate: {spec: {template: {%s}}}}}": true,
	} {
		assert.Equal(t, want, asksForLogs(stage.Parse(t, fmt.Sprintf(text, metadata))), text)
	}
}

func TestFollowerIsFreeUnlessAsked(t *testing.T) {
	s := newStage(t)
	var out output
	f := Follow(t.Context(), s.Observed(func(r *http.Request) { t.Errorf("requested %s", r.URL) }), false, out.emit, out.warn)
	f.Add(nil)
	f.Add(s.Deployment("quiet", 1, ""))
	f.Stop()
	f.Add(newPod(s, "late", asking, running))
	f.Stop()
	assert.Empty(t, out.all())
}

func TestFollowerFindsPodsOfLaterRoots(t *testing.T) {
	s := newStage(t)
	var out output
	f := Follow(t.Context(), s.Client, false, out.emit, out.warn)
	defer f.Stop()
	app := s.Deployment("app", 1, asking+", "+names.DeployLogsContainers+": side")
	s.SetStatus(s.Pods("", 1)[0], finished)
	f.Add(newPod(s, "bare", asking, running))
	out.await(t, "bare web tail=")
	f.Add(app)
	out.await(t, "bare web tail=", "app side tail=")
}

func TestStopWaitsForFinishedContainersOnly(t *testing.T) {
	s := newStage(t)
	s.Logs = func(w http.ResponseWriter, r *http.Request, pod string) {
		if pod == "server" {
			<-r.Context().Done()
			return
		}
		time.Sleep(2 * runningGrace)
		_, _ = fmt.Fprintln(w, "last words")
	}
	var out output
	f := Follow(t.Context(), s.Client, true, out.emit, out.warn)
	f.Add(newPod(s, "server", "", running))
	f.Add(newPod(s, "job", "", finished))
	f.Stop()
	assert.ElementsMatch(t, []string{"job web last words", "job side last words"}, out.all())
}
