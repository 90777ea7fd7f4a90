package guard

import (
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
)

// unlisted refuses to delete an app while some of its objects cannot be listed.
// Without its record, nothing would find them later.
func unlisted(p Plan) error {
	if p.Action == Deploy || p.AllowUnlisted {
		return nil
	}
	var found refusal.List
	for _, line := range p.Unlisted {
		found = append(found, refusal.Item{Text: line})
	}
	return found.Refuse(refusal.Unreadable, "The app may have objects that would be left behind", "To delete it all the same, pass %s.", option.IgnoreFailingAPIServices)
}
