package render

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/abandon"
	"github.com/deployer/deployer/internal/budget"
	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
	"github.com/deployer/deployer/pkg/source/chart/internal/generated"
	"github.com/deployer/deployer/pkg/source/chart/internal/valuecheck"
)

// renderer renders one chart for one target, as often as needed.
type renderer struct {
	target source.Target
	chart  *helmchart.Chart
	origin chartstate.Chart
	folder string
	// files is the fingerprint of the chart's files.
	files        string
	crds         []*resources.Object
	values       Values
	skipSchema   bool
	capabilities *common.Capabilities
	live         *liveObjects
	reads        func() releaseReads
	// length, if set, takes the place of the function len.
	length func(any) int
}

// pass is what may differ between two renders of a chart.
type pass struct {
	values   map[string]any
	revision int
	install  bool
	time     time.Time
	// calls and lookups are replayed.
	calls   map[string]chartstate.Call
	lookups map[string]chartstate.Lookup
	// checksums replace those that the templates put into pods' annotations.
	checksums map[string]string
	// recorder, if set, takes the place of calls.
	recorder *generated.Recorder
}

// output is the result of one render.
type output struct {
	// files holds the text of each template that printed any.
	files    map[string]string
	queries  []chartstate.Query
	objects  []*resources.Object
	notes    string
	usesTime bool
	// checksums are those of the pass that were used.
	checksums map[string]string
	// calls are those that the templates made, and answers what their lookups gave.
	calls   map[string]chartstate.Call
	answers *lookupAnswers
}

// check refuses a mask or ciphertext among the values, and a cluster or values that the chart does not accept.
func (r *renderer) check() error {
	values, err := util.CoalesceValues(r.chart, r.values.Given)
	if err == nil {
		err = redact.CheckValues(values)
	}
	if err != nil {
		return fmt.Errorf("chart %s: %w", r.chart.Name(), err)
	}
	version := r.capabilities.KubeVersion
	if wanted := r.chart.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		return fmt.Errorf("chart %s needs kubeVersion %s, and Kubernetes is %s", r.chart.Name(), wanted, version.Version)
	}
	if r.skipSchema {
		return nil
	}
	if err := util.ValidateAgainstSchema(r.chart, values); err != nil {
		return fmt.Errorf("the values do not fit values.schema.json of chart %s\nIf the schema is at fault, pass %s.", valuecheck.SchemaProblems(err), option.SkipSchemaValidation)
	}
	return nil
}

func (r *renderer) render(ctx context.Context, p pass) (*output, error) {
	release := common.ReleaseOptions{Name: r.target.App, Namespace: r.target.Namespace, Revision: p.revision, IsInstall: p.install, IsUpgrade: !p.install}
	values, err := util.ToRenderValuesWithSchemaValidation(r.chart, p.values, release, r.capabilities, true)
	if err != nil {
		return nil, err
	}
	recorder, answers := cmp.Or(p.recorder, generated.Replay(p.calls)), r.live.answers(p.lookups)
	out, asked := &output{answers: answers}, sets.New[chartstate.Query]()
	functions := recorder.Functions(budget.Sprig())
	maps.Copy(functions, fileHooks(recorder))
	maps.Copy(functions, repeatableFunctions(recorder, p.time, &out.usesTime))
	if r.length != nil {
		functions["len"] = r.length
	}
	functions["lookup"] = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		found, err := answers.lookup(ctx, apiVersion, kind, namespace, name)
		query := chartstate.Query{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name, Digest: digest.Of(found)}
		if !asked.Has(query) {
			asked.Insert(query)
			out.queries = append(out.queries, query)
		}
		return found, err
	}
	files, err := abandon.Run(ctx, func() (map[string]string, error) {
		return engine.Engine{CustomTemplateFuncs: budget.Functions(ctx, functions)}.RenderWithContext(ctx, r.chart, values)
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, redact.New(slices.Concat(generated.Secrets(recorder.Calls()), answers.secrets())).Error(r.explain(err))
	}
	out.notes = files[path.Join(r.chart.Name(), "templates", notesFile)]
	maps.DeleteFunc(files, func(name, text string) bool {
		return strings.HasSuffix(name, notesFile) || strings.TrimSpace(text) == ""
	})
	out.files, out.calls = files, recorder.Calls()
	if out.objects, err = chartstate.ParseFiles(ctx, files, r.folder); err != nil {
		return nil, err
	}
	out.checksums = keepChecksums(out.objects, p.checksums)
	return out, nil
}

const notesFile = "NOTES.txt"
