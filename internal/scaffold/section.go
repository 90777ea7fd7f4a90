package scaffold

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/lists"
)

var (
	// sharedKeys move to `defaults` if all apps agree on them.
	sharedKeys = strings.Fields("createNamespace wait waitTimeout historyMax rollbackOnFailure")
	// keyOrder holds for all sections.
	keyOrder = slices.Concat(strings.Fields(`apiVersion kind name todo namespace appNamespace context id wave clusters environments varsFiles vars
		enabled labels needs chart repo version plainHTTP verify keyring skipCRDs skipSchemaValidation kustomize files values set patches`),
		sharedKeys, []string{"defaults", "apps"})
)

// section is a map of the project file: an app, a cluster, an environment, or the whole.
type section struct {
	fields map[string]any
	// notes become comments above it, and marks of the draft that start with title.
	title string
	notes []string
}

// set leaves out a key whose value is empty, zero or false.
func (s *section) set(key string, value any) {
	if v := reflect.ValueOf(value); !v.IsZero() && (v.Kind() != reflect.Map || v.Len() > 0) {
		s.fields[key] = value
	}
}

func (s *section) note(format string, args ...any) {
	s.notes = appendNew(s.notes, oneLine(fmt.Sprintf(format, args...)))
}

// oneLine keeps a name from ending its comment.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func appendNew(list []string, more ...string) []string {
	for _, text := range more {
		if !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}

func newCluster(environment, context string) *section {
	return &section{title: "environment " + environment + ": ", fields: map[string]any{"context": context}}
}

// nodeOf also adds the notes of sections to the draft's marks.
func (d *Draft) nodeOf(value any) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	switch s := value.(type) {
	case []*section:
		return &yaml.Node{Kind: yaml.SequenceNode, Content: lists.Map(s, func(item *section) *yaml.Node { return d.nodeOf(item) })}
	case *section:
		for _, note := range s.notes {
			node.HeadComment, d.Marks = strings.TrimSpace(node.HeadComment+"\n# TODO: "+note), appendNew(d.Marks, s.title+note)
		}
		keys := slices.Sorted(maps.Keys(s.fields))
		slices.SortStableFunc(keys, func(a, b string) int { return slices.Index(keyOrder, a) - slices.Index(keyOrder, b) })
		for _, key := range keys {
			node.Content = append(node.Content, d.nodeOf(key), compact(key, d.nodeOf(s.fields[key])))
		}
	default:
		if err := node.Encode(value); err != nil {
			panic(err) // as in encode
		}
	}
	return node
}

// compact puts lists of names, and each optional file, on one line.
func compact(key string, node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.SequenceNode && (key == "needs" || key == "environments") {
		node.Style = yaml.FlowStyle
	}
	for _, item := range node.Content {
		if parts := item.Content; item.Kind == yaml.MappingNode && len(parts) == 4 && parts[0].Value == "optional" {
			item.Style, item.Content = yaml.FlowStyle, slices.Concat(parts[2:], parts[:2])
		}
	}
	return node
}
