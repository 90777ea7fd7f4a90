package cluster

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

var errNoList = errors.New("it holds no list")

// decodeList takes the items one at a time, so that what they repeat is never all in memory.
func decodeList(body []byte) (*unstructured.UnstructuredList, error) {
	stream := kjson.NewDecoderCaseSensitivePreserveInts(bytes.NewReader(body))
	if start, err := stream.Token(); err != nil || start != json.Delim('{') {
		return nil, cmp.Or(err, errNoList)
	}
	list := &unstructured.UnstructuredList{Object: map[string]any{}}
	for stream.More() {
		token, err := stream.Token()
		var value any
		if key, _ := token.(string); err == nil && key == "items" {
			list.Items, err = decodeItems(stream)
		} else if err == nil {
			err = stream.Decode(&value)
			list.Object[key] = value
		}
		if err != nil {
			return nil, err
		}
	}
	// A CRD may give its lists any kind, and some APIs write no items for an empty list.
	if list.Items == nil && !strings.HasSuffix(list.GetKind(), "List") {
		return nil, errNoList
	}
	_, err := stream.Token() // An answer that was cut short lacks the closing brace.
	return list, err
}

func decodeItems(stream kjson.Decoder) ([]unstructured.Unstructured, error) {
	if start, err := stream.Token(); err != nil || start == nil {
		return nil, err
	} else if start != json.Delim('[') {
		return nil, errNoList
	}
	items, previous := []unstructured.Unstructured{}, resources.New(nil)
	for stream.More() {
		item := resources.New(nil)
		if err := stream.Decode(&item.Object); err != nil {
			return nil, err
		}
		manifest.ShareListed(item, previous)
		items, previous = append(items, item.Unstructured), item
	}
	_, err := stream.Token()
	return items, err
}
