package cluster

import (
	"errors"
	"io"
	"strings"

	jsoniter "github.com/json-iterator/go"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

const listBufferBytes = 32 << 10

var (
	errNoList  = errors.New("it holds no list")
	errBadJSON = errors.New("it is cut short, or is no JSON")
	// exactNumbers leaves numbers as text, so that integers can become int64 without a loss of digits.
	exactNumbers = jsoniter.Config{UseNumber: true}.Froze()
)

// listDecoder decodes a list while it arrives. The fieldsV1 sets in managedFields are over half of the
// work, and many objects of a kind have equal ones, so each distinct set is decoded once and then shared.
type listDecoder struct {
	*jsoniter.Iterator
	fieldSets map[string]any
	// text is the buffer for the set that is being read.
	text     []byte
	previous *resources.Object
}

func decodeList(body io.Reader) (*unstructured.UnstructuredList, error) {
	d := &listDecoder{jsoniter.Parse(exactNumbers, body, listBufferBytes), map[string]any{}, []byte{}, resources.New(nil)}
	content, _ := d.object("items", func() any { return d.array(d.item) }).(map[string]any)
	if d.Error != nil {
		return nil, errBadJSON // the decoder's error quotes the text, which may be a Secret's
	}
	list := &unstructured.UnstructuredList{Object: content}
	items, hasItems := content["items"].([]any)
	// A CRD may give its lists any kind, and some APIs write no items for an empty list.
	if !hasItems && (content["items"] != nil || !strings.HasSuffix(list.GetKind(), "List")) {
		return nil, errNoList
	}
	delete(content, "items")
	for _, item := range items {
		object, isObject := item.(map[string]any)
		if !isObject {
			return nil, errNoList
		}
		list.Items = append(list.Items, unstructured.Unstructured{Object: object})
	}
	return list, nil
}

func (d *listDecoder) item() any {
	content, _ := d.object("metadata", d.metadata).(map[string]any)
	if content == nil {
		return nil
	}
	item := resources.New(content)
	manifest.ShareListed(item, d.previous)
	d.previous = item
	return content
}

func (d *listDecoder) metadata() any {
	entry := func() any { return d.object("fieldsV1", d.fieldSet) }
	return d.object("managedFields", func() any { return d.array(entry) })
}

func (d *listDecoder) fieldSet() any {
	d.text = d.SkipAndAppendBytes(d.text[:0])
	set, found := d.fieldSets[string(d.text)]
	if !found && d.Error == nil {
		d.Error = json.Unmarshal(d.text, &set)
		d.fieldSets[string(d.text)] = set
	}
	return set
}

// object reads the next value. If that is an object, read is called for the value of one key.
func (d *listDecoder) object(key string, read func() any) any {
	if d.WhatIsNext() != jsoniter.ObjectValue {
		return d.value()
	}
	content := map[string]any{}
	d.ReadMapCB(func(_ *jsoniter.Iterator, name string) bool {
		if name == key {
			content[name] = read()
		} else {
			content[name] = d.value()
		}
		return d.Error == nil
	})
	return content
}

// array reads the next value. If that is an array, read is called for each element.
func (d *listDecoder) array(read func() any) any {
	if d.WhatIsNext() != jsoniter.ArrayValue {
		return d.value()
	}
	elements := []any{}
	d.ReadArrayCB(func(*jsoniter.Iterator) bool {
		elements = append(elements, read())
		return d.Error == nil
	})
	return elements
}

func (d *listDecoder) value() any {
	value := d.Read()
	if d.Error == nil {
		d.Error = json.ConvertInterfaceNumbers(&value, 0)
	}
	return value
}
