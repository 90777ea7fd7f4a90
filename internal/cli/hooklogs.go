package cli

import (
	"context"
	"slices"
	"sync"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/pkg/resources"
)

// hookLogs keeps the logs of hooks that crash while they are awaited. A Job that restarts
// its container in place deletes the pod when it gives up, so its log is gone by the failure.
type hookLogs struct{ byUID sync.Map }

// note reads a hook's log if the causes of its wait say that it crashes.
func (h *hookLogs) note(ctx context.Context, client *cluster.Client, hook *resources.Object, causes []inspect.Finding) {
	if !slices.ContainsFunc(causes, inspect.Finding.Crashes) {
		return
	}
	findings := slices.DeleteFunc(inspect.Diagnose(ctx, client, hook), func(f inspect.Finding) bool { return !hasLog(f) })
	if len(findings) > 0 {
		h.byUID.Store(hook.GetUID(), findings)
	}
}

// addTo puts the kept logs of an object before its findings, unless those have a log.
func (h *hookLogs) addTo(findings []inspect.Finding, o *resources.Object) []inspect.Finding {
	if kept, found := h.byUID.Load(o.GetUID()); found && !slices.ContainsFunc(findings, hasLog) {
		return slices.Concat(kept.([]inspect.Finding), findings)
	}
	return findings
}

func hasLog(f inspect.Finding) bool { return len(f.LogLines) > 0 }
