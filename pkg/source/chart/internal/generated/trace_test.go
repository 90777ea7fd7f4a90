package generated_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/Masterminds/sprig/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source/chart/internal/generated"
)

func TestRendersGrowWithTheLogarithmOfTheCalls(t *testing.T) {
	for name, test := range map[string]struct {
		show    func(string) string
		renders int
	}{
		"shown":  {func(text string) string { return text }, 2},
		"upper":  {func(text string) string { return "X-" + strings.ToUpper(text) }, 2},
		"hashed": {func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }, 2 + 1 + 2*9},
	} {
		renders := 0
		render := func(ctx context.Context, recorder *generated.Recorder) (objects []*resources.Object, _ error) {
			renders++
			random := recorder.Functions(sprig.TxtFuncMap())["randAlphaNum"].(func(int) string)
			for i := range 300 {
				objects = append(objects, resources.New(map[string]any{
					"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": fmt.Sprint("user-", i)},
					"stringData": map[string]any{"password": test.show(random(16))},
				}))
			}
			return objects, ctx.Err()
		}
		result, err := generated.Settle(t.Context(), generated.Input{
			Render: render, Key: (*resources.Object).Key, Last: &chartstate.Release{},
			Probe: func(ctx context.Context, r *generated.Recorder, _ bool) ([]*resources.Object, error) {
				return render(ctx, r)
			},
			Existing: func(*resources.Object) (*resources.Object, error) { return nil, nil },
		})
		require.NoError(t, err)
		assert.Len(t, result.Generated, 300, name)
		assert.Equal(t, test.renders, renders, name)
	}
}
