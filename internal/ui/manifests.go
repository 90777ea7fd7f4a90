package ui

import (
	"fmt"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/escape"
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
		return u.document(map[string]any{"apps": lists.Map(rendered, func(r appset.Rendered) renderedJSON {
			return renderedJSON{r.Context, r.App.Name, r.App.Namespace, printable(r.Objects)}
		})})
	}
	for _, r := range rendered {
		u.Block(oneLine(fmt.Sprintf("# App '%s' → %s: namespace %s", r.App.Name, r.Context, r.App.Namespace)) + "\n")
		if err := u.Manifests(r.Objects); err != nil {
			return err
		}
	}
	return nil
}

// Manifests prints whole objects as a YAML stream.
func (u *UI) Manifests(objects []*resources.Object) error {
	if u.options.Machine {
		return u.document(map[string]any{"objects": printable(objects)})
	}
	for _, content := range printable(objects) {
		text, err := yamlText(content)
		if err != nil {
			return err
		}
		u.Block("---\n" + text)
	}
	return nil
}

// Images prints each container image of some objects once, a line each.
func (u *UI) Images(objects []*resources.Object) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, image := range manifest.Images(objects) {
		u.write(u.stdout, flowing, noCommands(escape.Line(image))+"\n")
	}
}

func printable(objects []*resources.Object) []map[string]any {
	return lists.Map(objects, func(o *resources.Object) map[string]any { return redact.Unappliable(o).Object })
}
