package cluster

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

func TestABatchGivesEachCallerItsOwnObjectsOnce(t *testing.T) {
	var values, items []string
	for i := range 2*valuesPerList + 1 {
		values = append(values, strconv.Itoa(i))
		items = append(items, fmt.Sprintf(`{"metadata":{"name":"w%d","labels":{"app":"%[1]d"}}}`, i))
	}
	requests := 0
	handle := func(w http.ResponseWriter, _ *http.Request) {
		requests++
		reply(w, 200, `{"metadata":{"resourceVersion":"7"},"items":[`+strings.Join(items, ",")+`]}`)
	}
	client, _ := connect(t, rest.Config{}, handle)
	batch := client.NewBatch(t.Context())
	batch.Group("app", values)
	sharing := client.WithBatch(batch)
	list := func(client *Client, value string) {
		list, err := client.List(t.Context(), Query{Kind: widgets, Labels: "app=" + value})
		require.NoError(t, err)
		require.Len(t, list.Items, 1)
		require.Equal(t, "w"+value, list.Items[0].GetName())
		require.Equal(t, "7", list.ResourceVersion)
	}
	for _, value := range values[1:] {
		list(sharing, value)
	}
	require.Equal(t, 3, requests)

	list(sharing, "1")
	require.Equal(t, 4, requests, "a repeated read")
	list(client, "0")
	require.Equal(t, 5, requests, "a read without the batch")
	derived := sharing.Urgent()
	sharing.SetBatch(nil)
	list(derived, "0")
	require.Equal(t, 6, requests, "a read after the batch was dropped")
}
