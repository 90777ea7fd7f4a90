package preflight

import (
	"context"
	"slices"

	"github.com/deployer/deployer/internal/cluster"
)

// HiddenPods returns those of the namespaces in which the user may not list pods, and so sees no logs. The result is
// only used for a notice, so a failed access review counts as allowed.
func HiddenPods(ctx context.Context, client *cluster.Client, namespaces []string) []string {
	r := &reviewer{client: client}
	mayList := func(namespace string) bool {
		allowed, err := r.ask(ctx, access{verb: "list", resource: "pods", namespace: namespace})
		return allowed || err != nil
	}
	if mayList("") {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(namespaces), mayList)
}
