package dependency

import (
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// finalizers deletes an object that an operator must finalize before any workload, and
// before what the workloads need. Nothing says which workload is that operator.
func (a *app) finalizers() []clusterapply.Dependency {
	finalized := a.where(func(step *clusterapply.Step) bool { return deletes(step) && needsOperator(step.Live) })
	if len(finalized) == 0 {
		return nil
	}
	operators := a.needs(a.workloads)
	return []clusterapply.Dependency{{First: finalized, Then: a.stepsOf(operators, func(step *clusterapply.Step) bool { return deletes(step) && !needsOperator(step.Live) })}}
}

// needsOperator reports whether an object has a finalizer that Kubernetes itself does not remove.
// A volume's finalizers do not count, since they may wait for the very pods that use it.
func needsOperator(o *resources.Object) bool {
	builtIn := manifest.BuiltIn(o.GroupVersionKind().Group)
	return !manifest.HoldsData(o) && slices.ContainsFunc(o.GetFinalizers(), func(finalizer string) bool {
		domain, _, qualified := strings.Cut(finalizer, "/")
		return !builtIn || qualified && !strings.HasSuffix("."+domain, ".kubernetes.io") && !strings.HasSuffix("."+domain, ".k8s.io")
	})
}
