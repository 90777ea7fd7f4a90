package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/config"
)

func (s *session) deployConfigCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "deploy-config",
		Short:   "Print the built-in Config",
		Example: s.examples("deploy-config"),
		RunE: s.run(func(context.Context) error {
			text, err := config.BuiltinYAML()
			s.ui.Block(string(text))
			return err
		}),
	}
}
