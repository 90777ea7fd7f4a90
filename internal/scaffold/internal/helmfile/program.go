package helmfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/lists"
)

// Program runs helmfile on one file or folder. It downloads no chart.
type Program struct {
	// namespace may be empty.
	path, namespace string
	// scratch is a private folder, since helmfile writes merged values only to files.
	scratch string
}

// Open finds the program. Close removes what it has written.
func Open(path, namespace string) (*Program, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	if _, err := exec.LookPath("helmfile"); err != nil {
		return nil, errors.New("the conversion runs helmfile, which is not on PATH")
	}
	scratch, err := os.MkdirTemp("", "deployer-init")
	if err != nil {
		return nil, err
	}
	p := &Program{path: path, namespace: namespace, scratch: scratch}
	chart := filepath.Join(scratch, "chart")
	if err := cmp.Or(os.Mkdir(chart, 0o700), os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: empty, version: 0.0.0}"), 0o600)); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// Close implements io.Closer.
func (p *Program) Close() error { return os.RemoveAll(p.scratch) }

func (p *Program) run(ctx context.Context, environment string, env []string, args ...string) ([]byte, error) {
	common := []string{"--file", p.path, "--environment", environment, "--skip-deps", "--quiet", "--no-color"}
	if p.namespace != "" {
		common = append(common, "--namespace", p.namespace)
	}
	if info, err := os.Stat(p.path); err == nil && info.IsDir() {
		common = append(common, "--sequential-helmfiles")
	}
	cmd := exec.CommandContext(ctx, "helmfile", append(common, args...)...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = slices.Concat(os.Environ(), []string{"HELMFILE_UPGRADE_NOTICE_DISABLED=1", "HELMFILE_TEMPDIR=" + p.scratch}, env), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), errors.New(cmp.Or(cause(stderr.String()), "helmfile: "+err.Error())))
	}
	return out, nil
}

var (
	errorLine   = regexp.MustCompile(`(?m)^(in |err: |Error: |panic: ).*`)
	repeatedKey = regexp.MustCompile(`line \d+: mapping key "[^"]*" already defined at line \d+`)
	// badKey matches those of the parser's complaints that quote no value.
	badKey = regexp.MustCompile(`line \d+: (field \S+ not found|cannot unmarshal !!\w+)`)
	// quotesValue matches where helmfile's YAML parser or a hook's failure goes on with text that may be secret.
	quotesValue = regexp.MustCompile(`(?: yaml: (?:line \d+|unmarshal errors)?|exited with non-zero status|: \[\d+:\d+\])(.*)`)
)

// cause returns helmfile's error without the rendered files that it prints around it.
func cause(stderr string) string {
	if twice := repeatedKey.FindString(stderr); twice != "" {
		return "a file has a key twice, which helmfile refuses here: " + twice
	}
	line := errorLine.FindString(stderr)
	if at := quotesValue.FindStringSubmatchIndex(line); at != nil {
		line = strings.TrimRight(line[:at[2]], ": ")
	}
	if keys := badKey.FindAllString(stderr, 5); keys != nil {
		line += ": " + strings.Join(keys, "; ") + " (helmfile counts from the last ---, in what a template has printed)"
	}
	return line
}

// Build evaluates an environment, with more environment variables and arguments for helmfile.
func (p *Program) Build(ctx context.Context, environment string, env []string, args ...string) ([]*State, error) {
	// helmfile would fetch each chart. Given one for all releases it takes that, and still prints their own.
	out, err := p.run(ctx, environment, env, append(args, "--chart", filepath.Join(p.scratch, "chart"), "build")...)
	if err != nil {
		return nil, err
	}
	states, err := Read(bytes.NewReader(out))
	for _, s := range states {
		delete(s.Rest, "chart")
		for _, r := range s.Releases {
			// helmfile derives these two, so they would differ whenever the chart does.
			if delete(r.Node.children, "chartPath"); r.Labels["chart"] == path.Base(r.Chart) {
				delete(r.Node.At("labels").children, "chart")
			}
		}
	}
	return states, err
}

// Merged is a release's values as helmfile merges them, without its `set`, or the reason why there are none.
type Merged struct {
	Values map[string]any
	Err    error
}

// Values returns those of each enabled release.
func (p *Program) Values(ctx context.Context, environment string, releases []*Release) (map[*Release]Merged, error) {
	dir, err := os.MkdirTemp(p.scratch, "values")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	all := map[*Release]Merged{}
	p.writeValues(ctx, environment, dir, slices.DeleteFunc(slices.Clone(releases), func(r *Release) bool { return !r.Enabled() }), nil, all)
	return all, context.Cause(ctx)
}

// writeValues goes on with each half of the releases that are left after a failure, since helmfile stops at the first.
func (p *Program) writeValues(ctx context.Context, environment, dir string, releases []*Release, selectors []string, all map[*Release]Merged) {
	name := `{{ printf "%s_%s_%x" .Release.Name .Release.Namespace .Release.KubeContext }}`
	_, failure := p.run(ctx, environment, nil, append(selectors, "write-values", "--output-file-template", filepath.Join(dir, name))...)
	var left []*Release
	for _, r := range releases {
		merged := Merged{Err: cmp.Or(failure, errors.New("helmfile wrote no values"))}
		if text, err := os.ReadFile(filepath.Join(dir, fmt.Sprintf("%s_%s_%x", r.Name, r.Namespace, cmp.Or(r.State.KubeContext, r.KubeContext)))); err == nil {
			merged.Err = yaml.Unmarshal(text, &merged.Values)
			merged.Values = newNode(merged.Values).Value.(map[string]any)
		} else {
			left = append(left, r)
		}
		all[r] = merged
	}
	if failure == nil || len(releases) == 1 || ctx.Err() != nil {
		return
	}
	for half := range slices.Chunk(left, max((len(left)+1)/2, 1)) {
		p.writeValues(ctx, environment, dir, half, lists.Map(half, func(r *Release) string { return "--selector=name=" + r.Name }), all)
	}
}
