package generated

import (
	"slices"

	"github.com/deployer/deployer/internal/redact"
)

// Text alone cannot tell a list of one user from a file with one password. A call in a loop is made for that
// round's item, so where a field names the item, the result is that item's and never passes to another.

// nameKeys are the fields that say whose a list's item is.
var nameKeys = []string{"name", "username", "userName", "user", "login", "account", "email", "id"}

// round is what a loop is at. key is nil unless the template takes it.
type round struct{ key, item any }

func (r *Recorder) noteRound(loop int, key, item any) string {
	if rounds := r.files[len(r.files)-1].rounds; key == nil && item == nil {
		delete(rounds, loop)
	} else {
		rounds[loop] = round{key, item}
	}
	return ""
}

// names returns the texts by which an item is known. For one that has no name they are all its texts.
func (r round) names() (names []string, named bool) {
	for _, name := range []any{r.key, r.item} {
		if text, isText := name.(string); isText {
			return []string{text}, true
		}
	}
	var others []string
	content, _ := r.item.(map[string]any)
	for key, value := range content {
		if text, isText := value.(string); isText && slices.Contains(nameKeys, key) {
			names = append(names, text)
		} else if isText {
			others = append(others, text)
		}
	}
	if len(names) == 0 {
		return others, false
	}
	return names, true
}

// ownersOf returns the names of a call's items that only the field's text tells, and not its object or path.
func (f *field) ownersOf(c *call) (owners []string) {
	inPlace := func(name string) bool { return redact.HasWord(f.object.GetName()+" "+f.path, name) }
	for _, r := range c.rounds {
		// Among several results, the text around each tells more than the values of an item without a name.
		if names, named := r.names(); (named || len(f.calls) == 1) && !slices.ContainsFunc(names, inPlace) {
			owners = append(owners, slices.DeleteFunc(names, func(name string) bool { return !redact.HasWord(f.Text+f.item.values, name) })...)
		}
	}
	slices.Sort(owners)
	return owners
}

// hadOwnersOf reports whether the field names a call's items in the cluster too.
func (f *field) hadOwnersOf(c *call) bool {
	return !slices.ContainsFunc(f.ownersOf(c), func(name string) bool { return !redact.HasWord(f.today+f.itemToday, name) })
}
