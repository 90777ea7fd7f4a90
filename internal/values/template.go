package values

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"text/template"

	"github.com/deployer/deployer/internal/budget"
)

// Scope is what a template knows. The names of what it becomes are helmfile's.
type Scope struct {
	Variables            map[string]any
	Environment, Context string
	// Release is nil for a file of variables.
	Release *Release
}

// Release is the app that a template gives values to.
type Release struct {
	Name, Namespace                  string
	Labels                           map[string]string
	Chart, ChartVersion, KubeContext string
}

type environment struct {
	Name, KubeContext string
	Values            map[string]any
}

// data is made anew for each run, since a template can change its maps.
func (s *Scope) data(view View) map[string]any {
	variables := Reveal(s.Variables, view).(map[string]any)
	// helmfile fills the last three only from its flags.
	data := map[string]any{
		"Values": variables, "StateValues": variables, "Environment": environment{s.Environment, s.Context, variables},
		"Namespace": "", "KubeContext": "", "Chart": "",
	}
	if s.Release != nil {
		data["Release"] = *s.Release
	}
	return data
}

// run is one execution of a template file.
type run struct {
	ctx    context.Context
	loader *Loader
	of     File
	view   View
	// current is the template that include looks in.
	current *template.Template
	// fetched are the results of the references that the template has resolved itself.
	fetched []Scalar
}

func (l *Loader) newRun(ctx context.Context, f File, view View) *run {
	return &run{ctx: ctx, loader: l, of: f, view: view}
}

// file returns the output, and for each of its lines the template's line that printed it.
func (r *run) file(source string) ([]byte, []int, error) {
	r.current = template.New(r.of.Name).Option("missingkey=error").Funcs(budget.Functions(r.ctx, r.functions()))
	source, out := budget.Instrument(source), &lineWriter{}
	err := r.parseHelpers()
	if err == nil {
		_, err = r.current.Parse(source)
	}
	if err == nil {
		markLines(r.current.Root, lineCounter(source))
		err = r.current.Execute(out, r.of.Scope.data(r.view))
	}
	if err != nil {
		return nil, nil, r.explain(err)
	}
	return out.text, out.lines, nil
}

// parseHelpers reads the definitions in the files _*.tpl beside the template.
func (r *run) parseHelpers() error {
	entries, err := os.ReadDir(r.path("."))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if isHelper, _ := filepath.Match("_*.tpl", entry.Name()); !isHelper {
			continue
		}
		text, err := ReadFile(r.path(entry.Name()))
		if err == nil {
			_, err = r.current.New(r.path(entry.Name())).Parse(budget.Instrument(string(text)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// path makes a name relative to the template's folder.
func (r *run) path(name string) string { return relativeTo(filepath.Dir(r.of.Name), name) }

func relativeTo(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

func (r *run) include(name string, data any) (string, error) {
	var out strings.Builder
	if err := r.current.ExecuteTemplate(&out, name, data); err != nil {
		// With only the limit, the levels of a recursion do not add to the message.
		return "", cmp.Or(budget.Passed(err), err)
	}
	return out.String(), nil
}

// tpl gets a text that the budget has instrumented.
func (r *run) tpl(text string, data any) (string, error) {
	outer := r.current
	defer func() { r.current = outer }()
	copied, err := outer.Clone()
	if err == nil {
		r.current, err = copied.New("tpl").Parse(text)
	}
	if err != nil {
		return "", err
	}
	return r.include("tpl", data)
}

// errorPlace starts an error of text/template. The column is dropped because the budget's calls shift it.
var errorPlace = regexp.MustCompile(`template: (.+?:\d+)(?::\d+)?: (?:executing ".*?" )?`)

func (r *run) explain(err error) error {
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	if limit, where := budget.Passed(err), errorPlace.FindStringSubmatch(err.Error()); limit != nil && where != nil {
		return fmt.Errorf("%s: %w", where[1], limit)
	}
	return errors.New(budget.Uninstrument(errorPlace.ReplaceAllString(err.Error(), "$1: ")))
}
