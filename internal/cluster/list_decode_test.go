package cluster

import (
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/json"
)

const managedList = `{"items": [
	{"spec": {"a": [{"n": 1}, {"n": 2}], "b": {"c": null}}, "metadata": {"managedFields": [{"fieldsV1": {"f:data": {"f:a": {}, "f:b": {}}, "f:type": {}}}]}},
	{"spec": {"a": [{"n": 1}, {"n": 2.5}, {}], "b": {"d": null}}, "status": "ok", "metadata": {"managedFields": [{"fieldsV1": {"f:data": {"f:a": {}}, "f:type": {}}}, {"fieldsV1": {}}]}},
	{"metadata": {"managedFields": [{"fieldsV1": {"f:data": {"f:a": {}, "f:c": {}}, "f:type": {}}}, {}]}},
	{}
], "kind": "Things", "metadata": {"resourceVersion": "7"}}`

func TestSharingLeavesEachItemItsOwnFields(t *testing.T) {
	var want map[string]any
	require.NoError(t, json.Unmarshal([]byte(managedList), &want))
	list, err := decodeList(strings.NewReader(managedList))
	require.NoError(t, err)
	assert.Equal(t, want, list.UnstructuredContent())
}

// randomJSON writes values that decoders are known to differ on, with the keys that the list's decoder looks for.
func randomJSON(r *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	var parts []string
	switch kind := r.IntN(4); {
	case depth == 0 || kind == 0:
		return pick("null", "true", "0", "-0", "-7", "9007199254740993", "9223372036854775808", "1.0", "0.1", "1e3", "1.5E-300",
			`""`, `"plain"`, `"\"\\\/\b\f\n\r\t"`, `"\u003c\u2028\u0000"`, `"\ud83d\ude00 é 😀"`)
	case kind == 1:
		for range r.IntN(3) {
			parts = append(parts, randomJSON(r, depth-1))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	for range r.IntN(4) {
		parts = append(parts, pick(`"spec"`, `"status"`, `"metadata"`, `"managedFields"`, `"fieldsV1"`, `"Metadata"`, `""`, `"k:{\"a\":1}"`)+": "+randomJSON(r, depth-1))
	}
	return "{" + strings.Join(parts, ",\n") + "}"
}

func TestAListDecodesAsInAPIMachinery(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		var items []string
		for range 1 + r.IntN(6) {
			metadata := `{"managedFields": [{"fieldsV1": ` + randomJSON(r, 1) + `}, ` + randomJSON(r, 2) + `]}`
			items = append(items, `{"metadata": `+metadata+`, "spec": `+randomJSON(r, 3)+`}`, `{"metadata": `+randomJSON(r, 4)+`}`)
		}
		body := `{"items": [` + strings.Join(items, ",") + `], "kind": "Things"}`
		var want map[string]any
		require.NoError(t, json.Unmarshal([]byte(body), &want))
		for _, reader := range []io.Reader{strings.NewReader(body), iotest.OneByteReader(strings.NewReader(body)), iotest.DataErrReader(strings.NewReader(body))} {
			list, err := decodeList(reader)
			require.NoError(t, err, body)
			require.Equal(t, want, list.UnstructuredContent(), body)
		}
	}
}

func TestAListThatIsCutShortIsAnError(t *testing.T) {
	for length := range len(managedList) {
		_, err := decodeList(strings.NewReader(managedList[:length]))
		require.Equal(t, errBadJSON, err, managedList[:length])
	}
}

func TestWhatCountsAsAnEmptyList(t *testing.T) {
	for body, want := range map[string]error{
		`{"items": []}`: nil, `{"kind": "PodList"}`: nil, `{"kind": "PodList", "items": null}`: nil,
		`{}`: errNoList, `[]`: errNoList, `{"items": null}`: errNoList, `{"kind": "PodList", "items": {}}`: errNoList, `{"items": [1]}`: errNoList, ``: errBadJSON,
	} {
		_, err := decodeList(strings.NewReader(body))
		assert.ErrorIs(t, err, want, body)
	}
}
