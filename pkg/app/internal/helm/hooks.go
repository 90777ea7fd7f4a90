package helm

import (
	"errors"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// SplitIdleHooks returns the manifests without the idle hooks, and a suffix for their digest that stands
// for those. A change of it needs a new revision, but is no upgrade. The names of tests do not
// count, since helm template makes new ones each time.
func SplitIdleHooks(manifests []*resources.Object, parse func(*resources.Object) (*hooks.Hook, error)) (rest []*resources.Object, suffix string) {
	var digests []string
	for _, o := range manifests {
		hook, _ := parse(o)
		if hook == nil || hook.Deploys() {
			rest = append(rest, o)
			continue
		}
		if !hook.RunsIn(hooks.Delete, hooks.Rollback) {
			o = manifest.Shallow(o)
			o.SetName("")
		}
		digests = append(digests, digest.Of(o.Object))
	}
	if slices.Sort(digests); len(digests) > 0 {
		suffix = " " + digest.Of(strings.Join(digests, ""))
	}
	return rest, suffix
}

// DeployedContent takes that suffix off a digest.
func DeployedContent(content string) string {
	deployed, _, _ := strings.Cut(content, " ")
	return deployed
}

// StoredFor returns the hooks of an action, if any, with the ordinary manifests that
// concern them: those that share a hook's name, and the versioned ones.
func StoredFor(stored []*resources.Object, action hooks.Action, selectsTest func(*resources.Object) bool) []*resources.Object {
	ordinary, all := hooks.Split(stored)
	manifests := hooks.Objects(hooks.Running(all, action))
	if action == hooks.Test {
		manifests = slices.DeleteFunc(manifests, func(o *resources.Object) bool { return !selectsTest(o) })
	}
	keys := manifest.Keys(manifests)
	return append(manifests, lists.Filter(ordinary, func(o *resources.Object) bool {
		return keys.Has(o.Key()) || len(keys) > 0 && manifest.HasAnnotation(o, names.Versioned)
	})...)
}

// EndedAtHook reports whether an apply's error is that a hook failed or did not finish.
func EndedAtHook(err error) bool {
	failure, failed := errors.AsType[*clusterapply.Failure](err)
	return failed && (slices.ContainsFunc(failure.Failed, func(f clusterapply.StepError) bool { return f.Step.Hook }) ||
		slices.ContainsFunc(failure.Unfinished, func(step *clusterapply.Step) bool { return step.Hook }))
}
