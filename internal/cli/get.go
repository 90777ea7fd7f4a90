package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/source/chart"
)

func (s *session) getCommand() *cobra.Command {
	var all bool
	values := s.getPartCommand("values", "Print the values that an app's chart was given", true, func(c *app.Contents) error {
		values := c.Values
		if all {
			values = chart.WithDefaults(c.Values, c.Defaults)
		}
		if c.ValuesMasked {
			s.ui.Warn(valuesAreMasked)
		}
		return s.ui.Values(values)
	})
	values.Flags().BoolVar(&all, "all", false, "Add the chart's defaults")
	manifests := s.getPartCommand("manifest", "Print an app's manifests", false, func(c *app.Contents) error { return s.ui.Manifests(c.Objects) })
	notes := s.getPartCommand("notes", "Print the notes of an app's chart", true, func(c *app.Contents) error {
		return s.ui.Value("notes", c.Notes, withNewline(c.Notes))
	})
	return parent(&cobra.Command{Use: "get", Short: "Print the values, manifests or notes of a revision"}, values, manifests, notes)
}

func (s *session) getPartCommand(part, short string, needsChart bool, show func(*app.Contents) error) *cobra.Command {
	cmd := &cobra.Command{Use: part, Short: short, Example: s.examples("get "+part+" -a web", "get "+part+" -a web --revision 3")}
	var revision int
	var showSecrets bool
	s.addAppFlags(cmd)
	s.addRevisionFlag(cmd, &revision, "revision", "Print that of this revision (default: the newest)")
	addMaskFlag(cmd.Flags(), &showSecrets, "diff-", true)
	s.addOutputFlag(cmd)

	cmd.RunE = s.run(func(ctx context.Context) error {
		target, err := s.open(ctx)
		if err != nil {
			return err
		}
		contents, err := target.Contents(ctx, revision, showSecrets)
		switch {
		case err != nil:
			return err
		case needsChart && contents.Chart == "":
			return fmt.Errorf("app '%s' was not deployed from a chart, so it has no %s", s.app.name, part)
		case !needsChart && contents.Revision == 0:
			return fmt.Errorf("app '%s' keeps no revisions, so its manifests are not stored", s.app.name)
		}
		return show(contents)
	})
	return cmd
}

func withNewline(text string) string {
	if text = strings.TrimRight(text, "\n"); text == "" {
		return ""
	}
	return text + "\n"
}
