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

// Most conditions are good when true. A type that holds one of these words is
// not: it tells of trouble, or of work in progress.
var (
	troubleWords  = []string{"Fail", "Error", "Degraded", "Stalled", "Suspended", "Paused", "Invalid", "Remaining", "NonStructural"}
	activityWords = []string{"Reconciling", "Progressing", "Issuing", "Terminating"}
)

func conditionCauses(o *resources.Object) []cause {
	var causes []cause
	for _, condition := range manifest.Maps(o.Object, "status", "conditions") {
		kind, status := manifest.String(condition, "type"), manifest.String(condition, "status")
		if isBad(o, kind, status) && !lags(o, condition) {
			causes = append(causes, cause{
				object:  o,
				reason:  cmp.Or(manifest.String(condition, "reason"), kind),
				message: sentence(kind+" is "+status, manifest.String(condition, "message")),
			})
		}
	}
	if lags(o, manifest.Map(o.Object, "status")) {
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
		// Being unavailable is only what the pods' trouble comes to.
		return kind == "Progressing" && status != "True"
	}
	return status != "True" && !slices.ContainsFunc(activityWords, names)
}

// lags reports whether a status or a condition is about an earlier generation.
func lags(o *resources.Object, report map[string]any) bool {
	observed, found, _ := unstructured.NestedInt64(report, "observedGeneration")
	return found && observed < o.GetGeneration()
}
