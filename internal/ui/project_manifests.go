package ui

import (
	"fmt"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/resources"
)

// ProjectManifests prints one YAML stream, with a comment before each app.
func (u *UI) ProjectManifests(rendered []appset.Rendered) error {
	if u.options.Machine {
		type renderedJSON struct {
			Context   string           `json:"context"`
			App       string           `json:"app"`
			Namespace string           `json:"namespace"`
			Objects   []map[string]any `json:"objects"`
		}
		return list(u, "apps", lists.Map(rendered, func(r appset.Rendered) renderedJSON {
			return renderedJSON{r.Context, r.App.Name, r.App.Namespace, lists.Map(r.Objects, func(o *resources.Object) map[string]any { return redact.Unappliable(o).Object })}
		}), table{}, nil)
	}
	for _, r := range rendered {
		u.Block(oneLine(fmt.Sprintf("# App '%s' → %s: namespace %s", r.App.Name, r.Context, r.App.Namespace)) + "\n")
		if err := u.Manifests(r.Objects); err != nil {
			return err
		}
	}
	return nil
}
