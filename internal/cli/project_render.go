package cli

import (
	"context"

	"github.com/deployer/deployer/pkg/app"
)

// renderProject is render -e.
func (s *session) renderProject(ctx context.Context, options app.PlanOptions, offline bool) error {
	if err := s.refuseFlags([]string{"kube-version", "api-versions"}, "a project"); err != nil {
		return err
	}
	p, err := s.loadProject(s.projectSources(), offline)
	if err != nil {
		return err
	}
	rendered, err := p.Render(ctx, options)
	if err != nil {
		return err
	}
	return s.ui.ProjectManifests(rendered)
}
