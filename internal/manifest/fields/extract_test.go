package fields

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestExtractFindsTheItemsOfALongList(t *testing.T) {
	var ports, want []any
	owned := map[string]any{`k:{"port":1,"protocol":"UDP"}`: map[string]any{}}
	for port := int64(999_990); port < 1_000_010; port++ {
		udp := map[string]any{"port": port, "protocol": "UDP"}
		ports, want = append(ports, map[string]any{"port": port, "protocol": "TCP"}, udp), append(want, udp)
		owned[fmt.Sprintf(`k:{"port":%d,"protocol":"UDP"}`, port)] = map[string]any{}
	}
	assert.Equal(t, want, Extract(ports, owned))
}
