package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// Most conditions are healthy when True. One whose type contains one of these words is not: True then reports a
// problem, or work in progress.
var (
	troubleWords  = []string{"Fail", "Error", "Degraded", "Stalled", "Suspended", "Paused", "Invalid", "Remaining", "NonStructural"}
	activityWords = []string{"Reconciling", "Progressing", "Issuing", "Terminating"}
)

func conditionCauses(o *resources.Object) []cause {
	var causes []cause
	for _, condition := range manifest.Maps(o.Object, "status", "conditions") {
		kind, status := manifest.String(condition, "type"), manifest.String(condition, "status")
		if isBad(o, kind, status) && !isOfOldGeneration(o, condition) {
			causes = append(causes, cause{
				object:  o,
				reason:  cmp.Or(manifest.String(condition, "reason"), kind),
				message: sentence(kind+" is "+status, manifest.String(condition, "message")),
			})
		}
	}
	if isOfOldGeneration(o, manifest.Map(o.Object, "status")) {
		message := fmt.Sprintf("its controller has not seen generation %d yet", o.GetGeneration())
		causes = append(causes, cause{object: o, reason: "NotObserved", message: message})
	}
	return causes
}

func isBad(o *resources.Object, kind, status string) bool {
	names := func(word string) bool { return strings.Contains(kind, word) }
	switch {
	case kind == "FailureTarget":
		return false // a Job's Failed condition follows, with the same text
	case slices.ContainsFunc(troubleWords, names):
		return status == "True"
	case manifest.Kind(o) == manifest.Deployment:
		// Available=False only follows from the pods' problems, which are reported instead.
		return kind == "Progressing" && status != "True"
	}
	return status != "True" && !slices.ContainsFunc(activityWords, names)
}

// isOfOldGeneration reports whether a status or a condition is about an earlier generation.
func isOfOldGeneration(o *resources.Object, report map[string]any) bool {
	observed, found, _ := unstructured.NestedInt64(report, "observedGeneration")
	return found && observed < o.GetGeneration()
}
