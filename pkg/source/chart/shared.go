package chart

import (
	"context"
	"fmt"

	"github.com/deployer/deployer/internal/memo"
	"github.com/deployer/deployer/pkg/source/chart/internal/fetch"
	"github.com/deployer/deployer/pkg/source/chart/internal/render"
)

// Shared lets several Sources find, download and load a chart only once. Its zero value is ready for use.
type Shared struct {
	charts memo.Map[[2]any, *render.Chart]
}

// load may be called on nil. Nobody may change the chart that it returns.
func (s *Shared) load(ctx context.Context, f fetch.Client, request fetch.Request) (*render.Chart, error) {
	if s == nil {
		return render.Load(ctx, f, request)
	}
	return s.charts.Get([2]any{request, fmt.Sprint(f.Lock)}, func() (*render.Chart, error) { return render.Load(ctx, f, request) })
}
