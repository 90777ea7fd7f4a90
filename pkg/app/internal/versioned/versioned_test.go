package versioned

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

func TestVersioningGrowsWithTheNumberOfObjects(t *testing.T) {
	allocations := func(count int) float64 {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, `---
{apiVersion: v1, kind: Pod, metadata: {name: p%d, annotations: {kapp.k14s.io/versioned-explicit-ref: '{apiVersion: v1, kind: ConfigMap, name: c%[1]d}'}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: c%[1]d, annotations: {kapp.k14s.io/versioned: ""}}}
`, i)
		}
		return testing.AllocsPerRun(1, func() {
			objects, err := resources.Parse("input", []byte(text.String()))
			require.NoError(t, err)
			versions, err := Name(objects, nil, false, config.Default(), nil)
			require.NoError(t, err)
			require.Contains(t, manifest.Annotation(versions.Objects[3], "kapp.k14s.io/versioned-explicit-ref"), "name: c3-ver-1")
		})
	}
	require.Less(t, allocations(100), 15*allocations(10))
}
