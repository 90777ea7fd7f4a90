package guard

import (
	"fmt"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/shell"
)

// conflicts refuses to take another manager's field unless a rule forces it, and shows how to take
// or leave each one.
func conflicts(p Plan) error {
	if p.ClientSide {
		return overwrites(p)
	}
	var lines []string
	for _, step := range p.Steps {
		for _, c := range step.Conflicts {
			if c.Forced {
				continue
			}
			lines = append(lines, strings.Join([]string{
				step.Desired.At(c.Field).Errorf("conflict on %s", c.Field).Error(),
				fmt.Sprintf("theirs:   %s (managed by %s)", manifest.Brief(c.Theirs), strings.Join(c.Managers, ", ")),
				fmt.Sprintf("ours:     %s", manifest.Brief(c.Ours)),
				fmt.Sprintf("take it:  --ssa-force-field %s, or the annotation %s", shell.Quote(c.Field), names.ForceFields),
				fmt.Sprintf("leave it: --ssa-yield-field %s, or the annotation %s or %s", shell.Quote(c.Field), names.YieldFields, names.CreateOnlyFields),
			}, "\n    "))
		}
	}
	return Refusal("Field conflicts", lines, "Each annotation takes one path a line. --ssa-force takes every field.")
}

// overwrites refuses to put a whole object over the fields that only other managers have set.
func overwrites(p Plan) error {
	var lines []string
	for _, step := range p.Steps {
		for _, c := range step.Conflicts {
			effect := "reset"
			if c.Ours == nil {
				effect = "removed"
			}
			lines = append(lines, step.Desired.At(c.Field).Errorf("%s would be %s (managed by %s)", c.Field, effect, strings.Join(c.Managers, ", ")).Error())
		}
	}
	return Refusal("Fields of other managers", lines, "The app is in last-applied mode, which writes whole objects. "+
		"To keep these fields, pass --ssa once: the app then uses server-side apply. To overwrite them, pass --ssa=false.")
}
