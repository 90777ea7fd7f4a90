package guard

import (
	"fmt"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/shell"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
)

// conflicts refuses to take another manager's field unless a rule forces it, and shows how to take
// or leave each one.
func conflicts(p Plan) error {
	if p.ClientSide {
		return overwrites(p)
	}
	var found refusal.List
	for _, step := range p.Steps {
		for _, c := range step.Conflicts {
			if c.Forced {
				continue
			}
			found.Addf(step.Desired.Key(), "%s", strings.Join([]string{
				step.Desired.At(c.Field).Errorf("conflict on %s", c.Field).Error(),
				fmt.Sprintf("theirs:   %s (managed by %s)", manifest.Brief(c.Theirs), strings.Join(c.Managers, ", ")),
				fmt.Sprintf("ours:     %s", manifest.Brief(c.Ours)),
				fmt.Sprintf("take it:  %s %s, or the annotation %s", option.ForceFields, shell.Quote(c.Field), names.ForceFields),
				fmt.Sprintf("leave it: %s %s, or the annotation %s or %s", option.YieldFields, shell.Quote(c.Field), names.YieldFields, names.CreateOnlyFields),
			}, "\n    "))
		}
	}
	return found.Refuse(refusal.Conflict, "Field conflicts", "Each annotation takes one path a line. %s takes every field.", option.Force)
}

// overwrites refuses to put a whole object over the fields that only other managers have set.
func overwrites(p Plan) error {
	var found refusal.List
	for _, step := range p.Steps {
		for _, c := range step.Conflicts {
			effect := "reset"
			if c.Ours == nil {
				effect = "removed"
			}
			found.Addf(step.Desired.Key(), "%v", step.Desired.At(c.Field).Errorf("%s would be %s (managed by %s)", c.Field, effect, strings.Join(c.Managers, ", ")))
		}
	}
	return found.Refuse(refusal.Conflict, "Fields of other managers", "The app is in last-applied mode, which writes whole objects. "+
		"To keep these fields, pass %s once: the app then uses server-side apply. To overwrite them, pass %s.", option.SSA.String(), option.ClientSide)
}
