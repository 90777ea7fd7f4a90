package ui

import (
	"fmt"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
)

// Instances lists the instances of an environment, a row for each on each cluster.
func (u *UI) Instances(environment string, instances []appset.Instance) error {
	type instanceJSON struct {
		Instance string   `json:"instance"`
		Context  string   `json:"context"`
		Apps     []string `json:"apps"`
	}
	items := lists.Map(instances, func(i appset.Instance) instanceJSON {
		return instanceJSON{i.Name, i.Context, lists.Map(i.Apps, func(ref app.Ref) string { return ref.StateNamespace + "/" + ref.Name })}
	})
	t := table{title: "Instances of the environment " + environment, content: "instances", columns: []column{
		{key: "instance", title: "Instance"}, {key: "context", title: "Context"}, {key: "apps", title: "Apps"},
	}}
	return list(u, "instances", items, t, func(i instanceJSON) []string { return []string{i.Instance, i.Context, strings.Join(i.Apps, ", ")} })
}

func namespaceLines(plan *appset.Plan) []string {
	return lists.Map(plan.Namespaces, func(n *appset.Namespace) string {
		return fmt.Sprintf("Namespace '%s' → %s: the instance created it, so it is DELETED last if nothing else is in it", n.Name, oneLine(n.Context))
	})
}

type namespaceJSON struct {
	Context string `json:"context"`
	Name    string `json:"name"`
	Removed bool   `json:"removed,omitempty"`
	Kept    string `json:"kept,omitempty"`
}

func newNamespaceJSON(n *appset.Namespace) namespaceJSON {
	return namespaceJSON{n.Context, n.Name, n.Removed, errorText(n.Kept)}
}
