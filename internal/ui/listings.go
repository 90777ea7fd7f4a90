package ui

import (
	"strconv"

	"k8s.io/utils/ptr"

	"github.com/deployer/deployer/internal/inspect/logs"
)

// Value prints one fact as text, or under -o json as {"<name>": value}.
func (u *UI) Value(name, value, text string) error {
	if u.options.Machine {
		return u.document(map[string]string{name: value})
	}
	u.Block(text)
	return nil
}

// ConfigItem is one key of a ConfigMap. Value is nil unless it was asked for.
type ConfigItem struct {
	Namespace string  `json:"namespace"`
	Name      string  `json:"name"`
	Key       string  `json:"key"`
	Value     *string `json:"value,omitempty"`
}

// ConfigItems lists the keys of ConfigMaps.
func (u *UI) ConfigItems(title string, items []ConfigItem, values bool) error {
	t := table{title: title, content: "config map items", columns: []column{
		{title: "Namespace"}, {title: "Name"}, {title: "Key"},
		{title: "Value", hidden: !values, multiline: true},
	}}
	return list(u, "items", items, t, func(item ConfigItem) []string {
		return []string{item.Namespace, item.Name, item.Key, ptr.Deref(item.Value, "")}
	})
}

// Grant is a ServiceAccount and, if it has one, a binding with its role.
type Grant struct {
	Namespace        string `json:"namespace"`
	Name             string `json:"name"`
	BindingNamespace string `json:"bindingNamespace,omitempty"`
	Binding          string `json:"binding,omitempty"`
	Role             string `json:"role,omitempty"`
}

// Grants lists ServiceAccounts with their bindings.
func (u *UI) Grants(title string, grants []Grant) error {
	t := table{title: title, content: "service accounts", columns: titled("Namespace", "Name", "Binding/Role namespace", "Binding", "Role")}
	return list(u, "serviceAccounts", grants, t, func(g Grant) []string {
		if g.Binding != "" && g.BindingNamespace == "" {
			g.BindingNamespace = "(cluster)"
		}
		return []string{g.Namespace, g.Name, g.BindingNamespace, g.Binding, g.Role}
	})
}

// LabelCount says how many objects carry a label.
type LabelCount struct {
	Name    string `json:"name"`
	Value   string `json:"value,omitempty"`
	Objects int    `json:"objects"`
}

// LabelCounts lists labels.
func (u *UI) LabelCounts(counts []LabelCount, values bool) error {
	t := table{title: "Labels", content: "labels", columns: []column{
		{title: "Name"}, {title: "Value", hidden: !values}, {title: "Resources"},
	}}
	return list(u, "labels", counts, t, func(c LabelCount) []string { return []string{c.Name, c.Value, strconv.Itoa(c.Objects)} })
}

// LogLine prints a line of the logs command; under -o json, as one JSON object a line.
func (u *UI) LogLine(line logs.Line, containerTag bool) {
	if !u.options.Machine {
		u.block(u.results, logSpans("", line, containerTag)...)
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	// Strings always encode.
	_ = u.writeJSON(map[string]string{"pod": line.Pod, "container": line.Container, "text": clean(line.Text)}, "")
}

// DeployLogLine prints a line that a pod logs while it is being deployed.
func (u *UI) DeployLogLine(line logs.Line) { u.block(u.notices, logSpans("logs | ", line, true)...) }

func logSpans(prefix string, line logs.Line, containerTag bool) []span {
	tag := prefix + line.Pod
	if containerTag {
		tag += " > " + line.Container
	}
	return []span{{cyan, tag + " | "}, plain(line.Text + "\n")}
}
