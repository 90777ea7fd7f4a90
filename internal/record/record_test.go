package record

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/resources"
)

const soundSpec = `{"labelKey":"kapp.k14s.io/app","labelValue":"1","usedGKs":[{"Group":"apps","Kind":"Deployment"}],"lastChange":{"successful":true,"namespaces":["(cluster)","a"]}}`

func stored(spec string, annotations map[string]string) *resources.Object {
	configMap := newConfigMap("ns", "web", nil)
	configMap.SetAnnotations(annotations)
	configMap.Object["data"] = map[string]any{"spec": spec}
	return configMap
}

func TestDecodeRefuses(t *testing.T) {
	for problem, configMap := range map[string]*resources.Object{
		"is damaged":     stored("{", nil),
		"names no label": stored(`{"labelKey":"kapp.k14s.io/app"}`, nil),
		"newer deployer": stored(soundSpec, map[string]string{formatAnnotation: "2"}),
	} {
		_, err := Decode(configMap)
		require.ErrorContains(t, err, problem)
	}
}

func TestLockIsHeld(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for lock, held := range map[string]bool{
		`{"holder":"a","expires":"2030-01-01T00:00:01Z"}`: true,
		`{"holder":"a","expires":"2030-01-01T00:00:00Z"}`: false,
		`{"count":3,"expires":"2030-01-01T00:00:01Z"}`:    false,
		`{"holder":"a"`: false,
		``:              false,
	} {
		r, err := Decode(stored(soundSpec, map[string]string{lockAnnotation: lock}))
		require.NoError(t, err)
		require.Equal(t, held, r.Lock.HeldAt(now), lock)
	}
}

func TestKnownNamespaces(t *testing.T) {
	r, err := Decode(stored(soundSpec, map[string]string{namespacesAnnotation: "b a"}))
	require.NoError(t, err)
	require.Equal(t, []string{"a", "b"}, r.KnownNamespaces())
}

// Whatever can be read can be written, and reads the same again.
func FuzzRecord(f *testing.F) {
	f.Add(soundSpec, `{"count":1,"holder":"a","id":"x","expires":"2030-01-01T00:00:00Z"}`, "a b")
	f.Add(`{"labelKey":"k","labelValue":"v","usedGKs":[]}`, "", "")
	f.Fuzz(func(t *testing.T, spec, lock, namespaces string) {
		r, err := Decode(stored(spec, map[string]string{lockAnnotation: lock, namespacesAnnotation: namespaces}))
		if err != nil {
			return
		}
		written, err := r.encode()
		require.NoError(t, err)
		again, err := Decode(written)
		require.NoError(t, err)
		require.Equal(t, r.Selector(), again.Selector())
		require.Equal(t, r.Spec.UsedGKs, again.Spec.UsedGKs)
		require.ElementsMatch(t, r.KnownNamespaces(), again.KnownNamespaces())
		require.Equal(t, r.Lock.Holder, again.Lock.Holder)
	})
}
