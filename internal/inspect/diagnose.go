package inspect

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// The bounds of a diagnosis.
const (
	diagnosisTimeout = 10 * time.Second
	logTimeout       = 3 * time.Second
	maxFindings      = 10
	maxLogLines      = 10
	maxHookLogLines  = 100
	maxLogBytes      = 1 << 20
	maxTextLength    = 1000
)

// Finding is one reason why an object is not ready or not gone. Its text comes
// from the cluster and is not escaped.
type Finding struct {
	// Object describes where the cause shows, and counts the objects that share it.
	Object, Reason, Message string
	// LogLines are the last lines of a container that failed.
	LogLines []string
}

// Masked passes the findings' messages and logs through mask, in place.
func Masked(findings []Finding, mask func(string) string) []Finding {
	for i, finding := range findings {
		findings[i].Message = mask(finding.Message)
		for j, line := range finding.LogLines {
			finding.LogLines[j] = mask(line)
		}
	}
	return findings
}

// cause is a finding about one object, before like ones are merged.
type cause struct {
	object          *resources.Object
	reason, message string
	// container is set where the cause lies in one container of a pod.
	container string
	log       logSource
}

// logSource says which log of a container explains a cause: that of its current run, or of the one before its last restart.
type logSource int

const (
	noLog logSource = iota
	currentLog
	previousLog
)

// Diagnose says why an object is not ready or not gone, from its present state, its descendants and their events. It
// skips whatever it cannot read.
func Diagnose(ctx context.Context, c *cluster.Client, o *resources.Object) []Finding {
	ctx, cancel := context.WithTimeout(ctx, diagnosisTimeout)
	defer cancel()
	if fresh, err := c.Get(ctx, cluster.RefTo(o)); err == nil {
		if fresh == nil {
			return nil
		}
		o = fresh
	}
	var causes []cause
	switch {
	case !manifest.Terminating(o):
		causes = whyNotReady(ctx, c, o)[0]
	case manifest.Expires(o) && len(conditionCauses(o)) > 0:
		causes = conditionCauses(o) // the Job failed, and is terminating only because of its TTL
	default:
		causes = whyNotGone(ctx, c, o)
	}

	// Show more of a hook's log: it is the only evidence, and the hook's delete policy may remove it next.
	logLines := maxLogLines
	if hooks.Is(o) {
		logLines, causes = maxHookLogLines, append(causes, stillRunning(ctx, c, o, causes)...)
	}
	groups := merge(causes)
	findings := make([]Finding, min(len(groups), maxFindings))
	_ = cluster.Each(groups[:len(findings)], func(i int, group []cause) error {
		findings[i] = newFinding(group)
		findings[i].LogLines = lastLines(ctx, c, group[0], logLines)
		return nil
	})
	return findings
}

// stillRunning returns a cause for each container of a hook that has not finished and has no other cause.
func stillRunning(ctx context.Context, c *cluster.Client, hook *resources.Object, known []cause) (causes []cause) {
	descendants, _ := Descendants(ctx, c, []*resources.Object{hook})
	for _, o := range current(hook, descendants, c.Now()) {
		if manifest.Kind(o) != manifest.Pod {
			continue
		}
		for _, status := range ContainerStatuses(AsPod(o)) {
			explained := slices.ContainsFunc(known, func(k cause) bool { return k.object.GetUID() == o.GetUID() && k.container == status.Name })
			if status.State.Running != nil && !explained {
				causes = append(causes, cause{object: o, container: status.Name, reason: "StillRunning", message: "container " + status.Name + " has not finished", log: currentLog})
			}
		}
	}
	return causes
}

func newFinding(group []cause) Finding {
	first := group[0]
	finding := Finding{Object: first.object.String(), Reason: shorten(first.reason), Message: shorten(first.message)}
	if len(group) > 1 {
		finding.Object += fmt.Sprintf(" and %d more", len(group)-1)
	}
	return finding
}

// merge groups the causes that describe the same problem, in the order of their first appearance.
func merge(causes []cause) [][]cause {
	return lists.GroupBy(causes, func(c cause) [4]string {
		// Messages about the pods of one controller differ in names and addresses, so group those by controller instead.
		if controller := controllerOf(c.object).UID; controller != "" && manifest.Kind(c.object) == manifest.Pod {
			c.message = string(controller)
		}
		return [4]string{c.object.GetKind(), c.reason, c.container, c.message}
	})
}

func lastLines(ctx context.Context, c *cluster.Client, of cause, count int) []string {
	if of.log == noLog {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	stream, err := c.Logs(ctx, of.object.GetNamespace(), of.object.GetName(), map[string]string{
		"container": of.container,
		"previous":  strconv.FormatBool(of.log == previousLog),
		"tailLines": strconv.Itoa(count),
	})
	if err != nil {
		return nil
	}
	defer func() { _ = stream.Close() }()
	text, _ := io.ReadAll(io.LimitReader(stream, maxLogBytes))
	return tail(string(text), count)
}

func tail(text string, count int) []string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, shorten(strings.TrimRight(line, "\r\n")))
	}
	return lines[max(0, len(lines)-count):]
}

func shorten(text string) string {
	if len(text) <= maxTextLength {
		return text
	}
	return strings.ToValidUTF8(text[:maxTextLength], "") + "..."
}

// sentence joins the parts of a message that are present.
func sentence(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}
