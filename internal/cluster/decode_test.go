package cluster

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/deployer/deployer/internal/manifest"
)

const managedObject = `{"data":{"a":"b"},"metadata":{"managedFields":[{"fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"k:{\"a\":\"}\"}":{}}}}]}}`

func FuzzDecodeJSON(f *testing.F) {
	for _, text := range []string{
		managedObject, managedObject[:len(managedObject)-1], managedObject + "x", strings.Replace(managedObject, `".":{}`, `".":{,}`, 1),
		``, `null`, `[]`, `"a"`, `<html>`, ` { } `, `{"a":1,"a":2}`, `{"a":1,}`, `{"a" 1}`, `{"a":[1,]}`, `{"a":[1 2]}`, `{1:2}`, `{"a":tru}`,
		`{"a" : [ true , false , null , 0, -1, 1.0, 1.5, 1e3, 9223372036854775808, [], {} ] }`, `{"a":01}`, `{"a":1e999}`,
		`{"a":"\"\\\/\b\f\n\r\t\u003c\ud83d\ude00\ud800é"}`, `{"a":"\x41"}`, `{"a":"\a"}`, `{"a":"\101"}`, "{\"a\":\"\xff\"}", "{\"a\":\"\t\"}", `{"a":"\`,
		`{"a":` + strings.Repeat("[", 2*maxDecodeDepth) + strings.Repeat("]", 2*maxDecodeDepth) + `}`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var want map[string]any
		wantErr := json.Unmarshal(text, &want)
		for range 2 { // The second time, the decoder knows the values.
			got, err := decodeJSON(text)
			require.Equal(t, wantErr, err)
			require.Equal(t, want, got)
		}
	})
}

func TestDecodedObjectsCanBeEditedApart(t *testing.T) {
	item := `{"data":{"a":"b"},"spec":{"fieldsV1":{"a":"b"}},"metadata":{"labels":{}}}`
	list, err := decodeList([]byte(`{"items":[` + item + `,` + item + `]}`))
	require.NoError(t, err)
	for _, path := range [][]string{{"data"}, {"spec", "fieldsV1"}, {"metadata", "labels"}} {
		manifest.Map(list.Items[0].Object, path...)["edited"] = "yes"
		assert.NotContains(t, manifest.Map(list.Items[1].Object, path...), "edited")
	}
}
