package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/guard/forecast"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/escape"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// Obstacle is a reason why pods of a workload will not start. A saved plan holds it, so the JSON names are fixed.
type Obstacle struct {
	Workload resources.Key `json:"workload"`
	// Source is the line of the manifest to blame, as "file:line", if that is known.
	Source string `json:"source,omitempty"`
	// Cause is "admission", "quota", "missing" or "no-node".
	Cause   string `json:"cause"`
	Message string `json:"message"`
	// Certain means that nothing in the plan or the cluster could lift it.
	Certain bool `json:"certain,omitempty"`
}

// String returns text such as `deployment/web in shop (web.yaml:21): Secret "db" has no key "pasword"`.
func (o Obstacle) String() string {
	text := fmt.Sprintf("%s/%s in %s", strings.ToLower(o.Workload.Kind), o.Workload.Name, o.Workload.Namespace)
	if o.Source != "" {
		text += " (" + o.Source + ")"
	}
	return escape.Line(text + ": " + o.Message)
}

func (r *request) forecasts() bool { return !r.lenient && !r.noForecast }

// newForecastReader returns the one that all plans of a run on the cluster share.
func (a *App) newForecastReader() *forecast.Reader {
	type shared struct{}
	reader, _ := cluster.Once(a.client, shared{}, func() (*forecast.Reader, error) { return forecast.NewReader(a.client), nil })
	return reader
}

// readAheadForForecast starts the forecast's requests, and returns a function that waits for them.
func readAheadForForecast(ctx context.Context, sc *scope, manifests []*resources.Object) (wait func()) {
	if !sc.request.forecasts() {
		return func() {}
	}
	return sc.forecastReader.ReadAhead(ctx, manifests, sc.live.objects)
}

// forecastInput keeps the steps as they are before they are masked. It is nil for a plan without a forecast.
func forecastInput(sc *scope, steps []*clusterapply.Step) *forecast.App {
	if !sc.request.forecasts() {
		return nil
	}
	in := &forecast.App{
		ID: fmt.Sprint(sc.app.ref), After: sets.New[string](), Live: sc.live.objects,
		FieldManager: sc.request.manager(sc.state.Record), Mode: sc.mode,
		Awaits: func(o *resources.Object) bool {
			return !manifest.HasAnnotation(o, names.MinimumReplicas) && sc.config.WaitRule(o) == nil
		},
	}
	for _, earlier := range sc.request.After {
		in.After.Insert(fmt.Sprint(earlier.App))
	}
	for _, step := range steps {
		unmasked := *step
		unmasked.Change = new(*step.Change)
		in.Steps = append(in.Steps, &unmasked)
	}
	manifests := sync.OnceValue(func() map[resources.Key]*resources.Object {
		byKey := map[resources.Key]*resources.Object{}
		if sc.input != nil {
			for _, o := range sc.input.objects {
				byKey[o.Key()] = o
			}
		}
		return byKey
	})
	in.Manifest = func(key resources.Key) *resources.Object { return manifests()[key] }
	return in
}

// Forecast completes the plans of a project's apps on one cluster with their forecast, and with its refusal.
// They are judged together, since they may share a quota. Any other plan has its forecast from the start.
func Forecast(ctx context.Context, plans []*Plan) error { return forecastAmong(ctx, plans, plans) }

// forecastAmong completes some of the plans that are applied together.
func forecastAmong(ctx context.Context, plans, together []*Plan) error {
	plans = slices.DeleteFunc(slices.Clone(plans), func(p *Plan) bool { return p.forecastInput == nil || p.forecasted })
	if len(plans) == 0 {
		return nil
	}
	var apps []*forecast.App
	for _, p := range together {
		if p.forecastInput != nil {
			apps = append(apps, p.forecastInput)
		}
	}
	reader := plans[0].forecastReader
	findings := forecast.Judge(ctx, reader, apps...)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if skipped := reader.Skipped(); skipped != "" {
		first := plans[max(slices.IndexFunc(plans, (*Plan).writes), 0)]
		first.Remarks = append(first.Remarks, first.app.redactError(errors.New(skipped)).Error())
	}
	for _, p := range plans {
		p.noteForecast(findings[p.forecastInput])
	}
	return nil
}

func (p *Plan) noteForecast(findings []forecast.Finding) {
	// A check for drift is no deploy. The hooks of a test or a delete fail by themselves, before they can do harm.
	refuses := !p.request.IgnoreForecast && !p.request.drift && (p.purpose == toDeploy || p.purpose == toRestart)
	var failures refusal.List
	p.forecasted = true
	for _, f := range findings {
		// The server's words may quote a value of the pod.
		message := p.app.redactError(errors.New(f.Message)).Error()
		obstacle := Obstacle{f.Workload.Key(), f.Workload.Source.String(), f.Cause, message, f.Certain}
		if p.Forecast = append(p.Forecast, obstacle); refuses && f.Certain && f.Awaited {
			failures.Addf(obstacle.Workload, "%s", obstacle)
		}
	}
	if err := failures.Refuse(refusal.Forecast, "Pods would not start", "Fix the cause, or pass %s to go on all the same.", option.IgnoreForecast); err != nil {
		p.Refusal = errors.Join(p.Refusal, err)
	}
}
