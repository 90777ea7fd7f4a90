package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/manifest/names"
)

func (s *session) labelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "label",
		Short:   "Print the label that an app's objects carry",
		Example: s.examples(`kubectl get all -l "$(%s label -a web)"`),
	}
	s.addAppFlags(cmd)
	s.addOutputFlag(cmd)

	cmd.RunE = s.run(func(ctx context.Context) error {
		selector, labelled := strings.CutPrefix(s.app.name, names.LabelledApp)
		if !labelled {
			r, err := s.findRecord(ctx)
			if err != nil {
				return err
			}
			selector = r.Selector()
		}
		return s.ui.Value("label", selector, selector)
	})
	return cmd
}
