package cluster

import (
	"encoding/json"
	"errors"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"

	"github.com/deployer/deployer/internal/manifest"
)

var (
	errNoList = errors.New("it holds no list")
	// errBadJSON replaces the decoder's errors, which quote the text. That may be a Secret's.
	errBadJSON = errors.New("it is cut short, or is no JSON")
)

// decodeList decodes one item at a time, so that each can share its equal parts with the one before it.
func decodeList(body io.Reader) (*unstructured.UnstructuredList, error) {
	stream := kjson.NewDecoderCaseSensitivePreserveInts(body)
	if start, err := stream.Token(); err != nil {
		return nil, errBadJSON
	} else if start != json.Delim('{') {
		return nil, errNoList
	}
	list := &unstructured.UnstructuredList{Object: map[string]any{}}
	for stream.More() {
		token, _ := stream.Token()
		key, isKey := token.(string)
		var value any
		switch {
		case key == "items":
			if err := decodeItems(stream, list); err != nil {
				return nil, err
			}
		case isKey && stream.Decode(&value) == nil:
			list.Object[key] = value
		default:
			return nil, errBadJSON
		}
	}
	if _, err := stream.Token(); err != nil {
		return nil, errBadJSON
	}
	// A CRD may give its lists any kind, and some APIs write no items for an empty list.
	if list.Items == nil && !strings.HasSuffix(list.GetKind(), "List") {
		return nil, errNoList
	}
	return list, nil
}

// decodeItems leaves the list's items nil if they are null.
func decodeItems(stream kjson.Decoder, list *unstructured.UnstructuredList) error {
	switch start, err := stream.Token(); {
	case err != nil:
		return errBadJSON
	case start == nil:
		return nil
	case start != json.Delim('['):
		return errNoList
	}
	list.Items = []unstructured.Unstructured{}
	var previous map[string]any
	for stream.More() {
		var value any
		if stream.Decode(&value) != nil {
			return errBadJSON
		}
		item, isObject := value.(map[string]any)
		if !isObject {
			return errNoList
		}
		manifest.ShareListed(item, previous)
		list.Items, previous = append(list.Items, unstructured.Unstructured{Object: item}), item
	}
	if _, err := stream.Token(); err != nil {
		return errBadJSON
	}
	return nil
}
