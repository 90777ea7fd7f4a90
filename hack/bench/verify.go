package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// verify checks that the cluster holds each of the app's objects, with its latest edit.
func (t *trial) verify(ctx context.Context, a *app) error {
	kinds := sets.New[string]()
	for _, o := range a.objects {
		kind := o.GroupVersionKind()
		kinds.Insert(kind.Kind + "." + kind.Version + "." + kind.Group)
	}
	listed, err := exec.CommandContext(ctx, "kubectl", "--kubeconfig", t.cluster.Kubeconfig, "--cache-dir", t.dir, "get", strings.Join(sets.List(kinds), ","), "--all-namespaces",
		"-o", `jsonpath={range .items[*]}{.kind}/{.metadata.name}:{.metadata.annotations.`+editAnnotation+`} {end}`).Output()
	if err != nil {
		return fmt.Errorf("listing the app's objects: %w", err)
	}
	present := sets.New(strings.Fields(string(listed))...)
	for _, o := range a.objects {
		if !present.Has(o.GetKind() + "/" + o.GetName() + ":" + o.GetAnnotations()[editAnnotation]) {
			return fmt.Errorf("%s %s was not deployed, or lacks the edit", o.GetKind(), o.GetName())
		}
	}
	return nil
}
