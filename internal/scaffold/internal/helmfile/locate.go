package helmfile

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// opaque matches the calls whose results a build with other variables does not show.
	opaque = regexp.MustCompile(`(?:^|[\s(|])(exec|envExec|fetchSecretValue|expandSecretRefs|readFile|expandenv|env|requiredEnv|rand[A-Z]\w*|uuidv4|now|gen[A-Z]\w*)\b`)
	quoted = regexp.MustCompile(`"([^"]*)"`)
	// reachesOn matches an action whose effect does not end where it stands.
	reachesOn = regexp.MustCompile(`^(if|else|range|with)\b|^\$\w+ *:?=`)

	topKey  = regexp.MustCompile(`(?s)^.*\n(\w+:|---)`)
	lastKey = regexp.MustCompile(`(?s)^.*[^\w-]([\w-]+)["']?:\s`)
	anItem  = regexp.MustCompile(`\n *- `)
	itsName = regexp.MustCompile(`\bname: *["']?([^\s"',}]+)`)
)

// locateUntraced marks, by the helmfiles' text, what the opaque calls and the untraced variables may have given. It returns the calls.
func (t *tracer) locateUntraced(source string) (calls []*Variable) {
	source = "\n" + includesText.ReplaceAllString(source, "")
	for _, at := range action.FindAllStringSubmatchIndex(source, -1) {
		text := source[at[2]:at[3]]
		if strings.HasPrefix(text, "/*") {
			continue
		}
		causes := slices.DeleteFunc(slices.Clone(t.untraced), func(v *Variable) bool { return !names(text, v.Name) && !v.isNamedIn(text) })
		if call := opaque.FindStringSubmatch(quoted.ReplaceAllString(readsEnv.ReplaceAllString(text, ""), "")); call != nil {
			calls = append(calls, &Variable{Name: call[1], Private: true})
			causes = append(causes, calls[len(calls)-1])
		}
		if len(causes) == 0 {
			continue
		}
		name, key, isLogin := placeOf(source, at[0])
		if isLogin {
			continue
		}
		releases := slices.DeleteFunc(Releases(t.states), func(r *Release) bool { return r.Name != name })
		if len(releases) == 0 || reachesOn.MatchString(text) {
			releases, key = Releases(t.states), ""
		}
		for _, r := range releases {
			r.Node.withholdKey(key, causes)
		}
	}
	return calls
}

// placeOf returns the name of the release in whose text an offset lies, if any, and the last key before it.
// isLogin means that it gives a repository's credentials, which are not carried over anyway.
func placeOf(source string, offset int) (name, key string, isLogin bool) {
	section, keys := topKey.FindStringSubmatch(source[:offset]), lastKey.FindStringSubmatch(source[:offset])
	if section == nil || keys == nil {
		return "", "", false
	}
	dash := anItem.FindString(source[len(section[0]):offset])
	if key = keys[1]; section[1] == "releases:" && dash != "" {
		item, _, _ := strings.Cut(source[strings.LastIndex(source[:offset], dash)+len(dash):], dash)
		if found := itsName.FindStringSubmatch(item); found != nil {
			name = found[1]
		}
	}
	return name, key, section[1] == "repositories:" && (key == "username" || key == "password")
}

// withholdKey withholds a release's values of that key. If it has none, the causes decide the release as a whole.
func (n *Node) withholdKey(key string, causes []*Variable) {
	found := false
	n.Walk(func(path []string, below *Node) {
		// The app needs its name.
		if len(path) > 0 && path[len(path)-1] == key && key != "name" {
			found, below.Withheld, below.DecidedBy = true, true, append(below.DecidedBy, causes...)
		}
	})
	if !found {
		n.DecidedBy = append(n.DecidedBy, causes...)
	}
}
