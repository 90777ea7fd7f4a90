package history

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/deployer/deployer/pkg/resources"
)

func TestBlobIsSplitAndChecked(t *testing.T) {
	noise := make([]byte, 2*partSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	parts, err := pack(noise)
	require.NoError(t, err)
	require.Len(t, parts, 3)

	var back []byte
	require.NoError(t, unpack(slices.Concat(parts...), &back))
	require.True(t, bytes.Equal(noise, back))
	for name, packed := range map[string][]byte{
		"empty": nil, "cut short": slices.Concat(parts[:2]...), "with a gap": slices.Concat(parts[0], parts[2]),
		"out of order": slices.Concat(parts[0], parts[2], parts[1]),
	} {
		require.ErrorIs(t, unpack(packed, &back), ErrDamaged, name)
	}
}

func TestPartCount(t *testing.T) {
	for _, c := range []struct{ format, parts, problem string }{
		{"1", "3", ""}, {"2", "3", "newer deployer"}, {"", "3", "damaged"}, {"1", "0", "damaged"}, {"1", "x", "damaged"}, {"1", "99999999", "damaged"},
	} {
		secret := resources.New(map[string]any{})
		secret.SetAnnotations(map[string]string{formatAnnotation: c.format, partsAnnotation: c.parts})
		if count, err := partCount(secret); c.problem != "" {
			require.ErrorContains(t, err, c.problem, c)
		} else {
			require.Equal(t, 3, count)
		}
	}
}

func TestLongAppNamesStayApart(t *testing.T) {
	long := strings.Repeat("a", 39) + "." + strings.Repeat("b", 100)
	one, other := NewStore(nil, "", long+"1"), NewStore(nil, "", long+"2")
	require.NotEqual(t, one.key, other.key)
	require.Empty(t, validation.IsValidLabelValue(one.key))
	require.Empty(t, validation.IsDNS1123Subdomain(one.revisionName(1)))
}

// The input is tried as a blob, and as a blob's content, since hardly any would pass the checksum.
func FuzzRevision(f *testing.F) {
	stored, err := os.ReadFile("../../test/e2e/testdata/format-1/revision-1.json")
	require.NoError(f, err)
	var secret struct{ Data map[string][]byte }
	require.NoError(f, json.Unmarshal(stored, &secret))
	f.Add(secret.Data[dataKey])
	f.Add([]byte(`{"objects":[{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}],"partial":true,"yieldFields":[".a"]}`))
	f.Add([]byte(`{"objects":[null]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var zipped bytes.Buffer
		zip, _ := gzip.NewWriterLevel(&zipped, gzip.NoCompression)
		_, _ = zip.Write(data)
		require.NoError(t, zip.Close())
		for _, packed := range [][]byte{data, zipped.Bytes()} {
			revision, err := decodeRevision(resources.New(map[string]any{}), packed)
			if err != nil {
				require.ErrorIs(t, err, ErrDamaged)
			}
			for _, o := range revision.Objects {
				require.NotEmpty(t, o.Clone().Key().Kind)
			}
		}
	})
}
