package app

import (
	"fmt"
	"slices"

	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
)

// withoutObjectsOfCopies leaves out the deletes that may be meant for another app. When a record
// is copied to another namespace, as by a restore, both apps have one label and find each other's
// objects. Each then deletes only what is in its own namespaces.
func withoutObjectsOfCopies(sc *scope, steps []*clusterapply.Step) ([]*clusterapply.Step, error) {
	own := sc.state.Record
	if !own.Stored() || !slices.ContainsFunc(steps, func(step *clusterapply.Step) bool { return step.Op == diff.Delete }) {
		return steps, nil
	}
	// The list of all apps is long in a large project, and says nothing about the app's own namespace.
	if !slices.ContainsFunc(steps, func(step *clusterapply.Step) bool {
		return step.Desired == nil && step.Object().GetNamespace() != own.Namespace()
	}) {
		return steps, nil
	}
	apps, err := sc.apps()
	if err != nil {
		return nil, err
	}
	for _, other := range apps.Records {
		if other.Selector() != own.Selector() || other.Namespace() == own.Namespace() {
			continue
		}
		steps = slices.DeleteFunc(slices.Clone(steps), func(step *clusterapply.Step) bool {
			namespace := step.Object().GetNamespace()
			ours := namespace == own.Namespace() || namespace == sc.app.ref.Namespace && namespace != other.Namespace()
			if step.Op == diff.Delete && !ours {
				sc.app.warn(fmt.Sprintf("app %q in namespace %s has the same label as this one, so objects outside namespace %s are not deleted",
					other.Name(), other.Namespace(), own.Namespace()))
			}
			return step.Desired == nil && !ours
		})
	}
	return steps, nil
}
