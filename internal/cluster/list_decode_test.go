package cluster

import (
	"io"
	"testing"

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
	list, err := decodeList([]byte(managedList))
	require.NoError(t, err)
	assert.Equal(t, want, list.UnstructuredContent())
}

func TestAListThatIsCutShortIsAnError(t *testing.T) {
	for length := range len(managedList) {
		_, err := decodeList([]byte(managedList[:length]))
		require.Error(t, err, managedList[:length])
	}
}

func TestWhatCountsAsAnEmptyList(t *testing.T) {
	for body, want := range map[string]error{
		`{"items": []}`: nil, `{"kind": "PodList"}`: nil, `{"kind": "PodList", "items": null}`: nil,
		`{}`: errNoList, `[]`: errNoList, `{"items": null}`: errNoList, `{"kind": "PodList", "items": {}}`: errNoList, ``: io.EOF,
	} {
		_, err := decodeList([]byte(body))
		assert.ErrorIs(t, err, want, body)
	}
}
