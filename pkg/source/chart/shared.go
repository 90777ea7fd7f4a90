package chart

import (
	"context"
	"sync"

	"github.com/deployer/deployer/pkg/source/chart/fetch"
)

// Shared lets several Sources find, download and load a chart only once. Its zero value is ready for use.
type Shared struct{ charts sync.Map }

// load may be called on nil. Nobody may change the chart that it returns.
func (s *Shared) load(ctx context.Context, f fetch.Client, request fetch.Request) (*loadedChart, error) {
	if s == nil {
		return loadChart(ctx, f, request)
	}
	once, _ := s.charts.LoadOrStore(request, sync.OnceValues(func() (*loadedChart, error) {
		return loadChart(ctx, f, request)
	}))
	return once.(func() (*loadedChart, error))()
}
