package readiness

import (
	"strconv"
	"strings"
	"time"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// condition is one item of status.conditions. It is nil if the object has none of that type.
// meta.FindStatusCondition needs metav1.Condition, which lacks a Deployment's
// lastUpdateTime and rejects the odd field types that custom resources use.
type condition map[string]any

func conditionOf(o *resources.Object, conditionType string) condition {
	for _, c := range manifest.Maps(o.Object, "status", "conditions") {
		if c["type"] == conditionType {
			return c
		}
	}
	return nil
}

func (c condition) text(key string) string { return manifest.String(c, key) }

func (c condition) isTrue() bool { return c["status"] == "True" }

// why gives the reason and the message, as far as the controller wrote them.
func (c condition) why() string {
	why := c.text("reason")
	if message := c.text("message"); message != "" {
		why = strings.TrimSpace(why + " (message: " + message + ")")
	}
	return why
}

// allTrue is ready once each of the conditions is true.
func (j Judge) allTrue(o *resources.Object, conditionTypes ...string) State {
	for _, conditionType := range conditionTypes {
		switch c := conditionOf(o, conditionType); {
		case c == nil:
			return ongoing("Condition %s is not set", conditionType)
		case !c.isTrue() && j.KappRules:
			return ongoing("Condition %s is not True (%s)", conditionType, c.text("status"))
		case !c.isTrue():
			return ongoing("%s", withDetail("Condition "+conditionType+" is not True ("+c.text("status")+")", c.why()))
		}
	}
	return ready
}

func withDetail(message, detail string) string {
	if detail == "" {
		return message
	}
	return message + ": " + detail
}

// count returns a number in the status. The API server leaves zeros out.
func count(o *resources.Object, field string) int { return manifest.Int(o.Object, 0, "status", field) }

// isCurrent reports whether a status or a condition describes the object's generation.
func isCurrent(o *resources.Object, part map[string]any) bool {
	switch observed := part["observedGeneration"].(type) {
	case int64:
		return observed >= o.GetGeneration()
	case string:
		// Some controllers write a hash here. It would never match the generation, so it counts as current.
		n, err := strconv.ParseInt(observed, 10, 64)
		return err != nil || n >= o.GetGeneration()
	}
	return o.GetGeneration() == 0
}

func observed(o *resources.Object) bool { return isCurrent(o, manifest.Map(o.Object, "status")) }

func unobserved(o *resources.Object) State {
	return ongoing("Waiting for generation %d to be observed", o.GetGeneration())
}

// MayHaveSucceeded reports whether a Job that was deleted before it was seen to finish may have succeeded: no pod had
// failed, and it was old enough for ttlSecondsAfterFinished to have deleted it.
func MayHaveSucceeded(job *resources.Object, now time.Time) bool {
	seconds := manifest.Int(job.Object, 0, "spec", "ttlSecondsAfterFinished")
	// The server's clock is only known to the second.
	return count(job, "failed") == 0 && now.Sub(job.GetCreationTimestamp().Time).Seconds()+2 >= float64(seconds)
}
