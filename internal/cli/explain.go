package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/shell"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/resources"
)

// diagnosedObjects is how many objects are diagnosed at most. When many fail, they mostly share a cause.
const diagnosedObjects = 10

// diagnose finds why objects are not ready. It also runs after a signal, but then for a second at most.
func (s *session) diagnose(ctx context.Context, plan *app.Plan, stuck []*resources.Object) []inspect.Finding {
	if !s.explain && s.format != formatJSON {
		return nil
	}
	stopped := ctx.Err() != nil
	if ctx = context.WithoutCancel(ctx); stopped {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Second)
		defer cancel()
	}
	stuck = stuck[:min(len(stuck), diagnosedObjects)]
	findings := make([][]inspect.Finding, len(stuck))
	_ = cluster.Each(stuck, func(i int, o *resources.Object) error {
		findings[i] = inspect.Masked(s.hookLogs.addTo(plan.Diagnose(ctx, o), o), s.secrets.text)
		return nil
	})
	return slices.Concat(findings...)
}

// targetFlags are the flags that choose the cluster and the user, which rollbackLine repeats. Flags that carry
// credentials are left out, so that those are never printed.
var targetFlags = []string{
	"kubeconfig", "context", "kubeconfig-context", "cluster", "user", "server", "as", "as-uid", "as-group",
}

// rollbackLine is the command that takes the app back to a revision, on the same cluster.
func (s *session) rollbackLine(ref app.Ref, revision int) string {
	words := []string{"rollback", "-a", ref.Name, "-n", ref.Namespace, "--to", strconv.Itoa(revision)}
	if ref.StateNamespace != ref.Namespace {
		words = append(words, "--app-namespace", ref.StateNamespace)
	}
	if s.projectContext != "" {
		words = append(words, "--context", s.projectContext)
	}
	for _, name := range targetFlags {
		if !s.flags.Changed(name) || s.projectContext != "" && strings.HasSuffix(name, "context") {
			continue
		}
		value := s.flags.Lookup(name).Value
		values := []string{value.String()}
		if repeated, ok := value.(pflag.SliceValue); ok {
			values = repeated.GetSlice()
		}
		for _, text := range values {
			words = append(words, "--"+name, text)
		}
	}
	return s.command + " " + strings.Join(lists.Map(words, shell.Quote), " ")
}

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
