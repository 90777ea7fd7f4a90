package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/clusterapply"
)

func addFailAfterFlag(flags *pflag.FlagSet, after *time.Duration) {
	flags.Var(&setter{kind: "duration", set: func(text string) (err error) {
		if *after, err = time.ParseDuration(text); err != nil || *after < 0 {
			return errors.New("expected a duration such as 90s or 5m")
		}
		return nil
	}}, "fail-after", "Give up once a pod cannot be made, placed or started for this long")
}

// blockLimit is --fail-after for one apply. The zero value is no limit.
type blockLimit struct {
	after time.Duration
	abort chan<- error
}

// newBlockLimit returns a limit that can abort the apply which uses these options.
func newBlockLimit(after time.Duration, options *app.ApplyOptions) blockLimit {
	abort := make(chan error)
	options.Abort = abort
	return blockLimit{after, abort}
}

// check returns an error for the first blockage that has lasted too long.
func (l blockLimit) check(blocked blockages, now time.Time) error {
	for _, b := range blocked {
		if l.after > 0 && now.Sub(b.since) >= l.after {
			return fmt.Errorf("Gave up after %s of %s (--fail-after): %s", l.after, b.reason, b.step.Object())
		}
	}
	return nil
}

// blockage is a reason, such as ImagePullBackOff, that every check since some time has found for a step.
type blockage struct {
	step   *clusterapply.Step
	reason string
	since  time.Time
}

type blockages []blockage

// next returns the blockages that a new check has found. Each keeps its start time only if the last check found it too.
func (last blockages) next(steps []*clusterapply.Step, causes [][]inspect.Finding, now time.Time) (blocked blockages) {
	for i, step := range steps {
		for _, finding := range causes[i] {
			if known := slices.IndexFunc(last, func(b blockage) bool { return b.step == step && b.reason == finding.Reason }); known >= 0 {
				blocked = append(blocked, last[known])
			} else if finding.Blocks() {
				blocked = append(blocked, blockage{step, finding.Reason, now})
			}
		}
	}
	return blocked
}
