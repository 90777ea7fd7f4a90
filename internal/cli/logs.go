package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/inspect/logs"
)

func (s *session) logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "logs",
		Short:   "Print the logs of an app's pods",
		Example: s.examples("logs -a web", "logs -a web -f -m 'api-*' -c server"),
	}
	var options logs.Options
	s.addAppFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVarP(&options.Follow, "follow", "f", false, "Keep printing, also from pods that start later")
	flags.IntVar(&options.Lines, "lines", 10, "Earlier lines to show of each container; -1 shows all")
	flags.StringVarP(&options.PodName, "pod-name", "m", "", "Only pods with this `name`; % or * at either end matches any text")
	flags.StringSliceVarP(&options.Containers, "container-name", "c", nil, "Only containers with this `name`; takes wildcards (repeatable)")
	containerTag := flags.Bool("container-tag", true, "Name the container on each line")
	s.addOutputFlag(cmd)

	cmd.RunE = s.run(func(ctx context.Context) error {
		if options.Lines < -1 || options.Lines == 0 && !options.Follow {
			return errors.New("Expected --lines to be greater than zero, or -1 for all; 0 needs --follow")
		}
		members, err := s.members(ctx, s.newPlanFlags(), true)
		if err != nil {
			return err
		}
		return logs.Stream(ctx, s.client, objectsOf(members), options, func(line logs.Line) { s.ui.LogLine(s.secrets.line(line), *containerTag) }, s.warn)
	})
	return cmd
}
