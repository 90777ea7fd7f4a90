package manifest

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/deployer/deployer/pkg/resources"
)

// Scalar is a string, number or boolean of an object, or a list of strings, such as a container's args.
type Scalar struct {
	// Text is decoded where the API wants base64. A list has a line for each item.
	Text string
	// Set puts another text in its place.
	Set func(text string)
}

// itemEnd ends each item in the text of a list. An item may have several lines itself.
const itemEnd = "\x00\n"

// itemKeys are the fields that tell the items of a list apart, the most telling first.
var itemKeys = []string{"name", "key", "id", "username", "userName", "user", "login", "account", "email", "host"}

// Scalars returns an object's scalars by path, or nothing for nil. A path names a list's item, as in
// "env[PASSWORD].value", so that it holds when the list changes. An item without a name of its own has
// its position too, as in "ports[#0]". A Secret's stringData is under "data".
func Scalars(o *resources.Object) map[string]Scalar {
	all := scalars{}
	if o == nil {
		return all
	}
	for key := range o.Object {
		switch isSecret := Kind(o) == Secret; {
		case isSecret && key == "stringData":
		case isSecret && key == "data", key == "binaryData":
			for name := range Map(o.Object, key) {
				all.addEncoded(key+"."+name, Map(o.Object, key), name)
			}
		default:
			all.addField(key, o.Object, key)
		}
	}
	if Kind(o) == Secret {
		all.add("data", Map(o.Object, "stringData"), nil)
	}
	return all
}

type scalars map[string]Scalar

func (s scalars) addField(path string, parent map[string]any, key string) {
	if key == "caBundle" {
		s.addEncoded(path, parent, key)
	} else {
		s.add(path, parent[key], func(value any) { parent[key] = value })
	}
}

func (s scalars) addEncoded(path string, parent map[string]any, key string) {
	text, _ := parent[key].(string)
	if content, err := base64.StdEncoding.DecodeString(text); err == nil {
		text = string(content)
	}
	s[path] = Scalar{text, func(text string) { parent[key] = base64.StdEncoding.EncodeToString([]byte(text)) }}
}

func (s scalars) add(path string, value any, set func(any)) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key := range value {
			s.addField(path+"."+key, value, key)
		}
	case []any:
		s.addList(path, value, set)
	case string:
		s[path] = Scalar{value, func(text string) { set(text) }}
	default:
		s[path] = Scalar{fmt.Sprint(value), func(text string) {
			if number, err := strconv.ParseInt(text, 10, 64); err == nil {
				set(number)
			} else {
				set(text)
			}
		}}
	}
}

func (s scalars) addList(path string, items []any, set func(any)) {
	var text strings.Builder
	strs, named := 0, map[string]int{}
	for _, item := range items {
		if line, isString := item.(string); isString {
			text.WriteString(line + itemEnd)
			strs++
		}
		named[itemName(item)]++
	}
	if strs == len(items) {
		s[path] = Scalar{text.String(), func(text string) {
			var list []any
			for item := range strings.SplitSeq(strings.TrimSuffix(text, itemEnd), itemEnd) {
				list = append(list, item)
			}
			set(list)
		}}
		return
	}
	for i, item := range items {
		name := itemName(item)
		if name == "" || named[name] > 1 {
			name += "#" + strconv.Itoa(i)
		}
		s.add(path+"["+name+"]", item, func(value any) { items[i] = value })
	}
}

func itemName(item any) string {
	fields, _ := item.(map[string]any)
	for _, key := range itemKeys {
		if name, _ := fields[key].(string); name != "" {
			return name
		}
	}
	return ""
}
