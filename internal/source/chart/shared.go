package chart

import (
	"context"
	"sync"
)

// Shared lets several Sources find, download and load a chart only once. Its zero value is ready for use.
type Shared struct{ charts sync.Map }

// load may be called on nil. Nobody may change the chart that it returns.
func (s *Shared) load(ctx context.Context, f *fetcher, ref, repo, version string) (*loadedChart, error) {
	if s == nil {
		return f.load(ctx, ref, repo, version)
	}
	type key struct {
		ref, repo, version string
		plainHTTP          bool
	}
	once, _ := s.charts.LoadOrStore(key{ref, repo, version, f.plainHTTP}, sync.OnceValues(func() (*loadedChart, error) {
		return f.load(ctx, ref, repo, version)
	}))
	return once.(func() (*loadedChart, error))()
}
