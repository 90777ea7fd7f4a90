package helmfile

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// This file reads helmfiles as text, for the few facts that helmfile does not print. A template is no YAML until it has run.

// block returns the lines below each top-level key of that name.
func block(text, key string) (lines string) {
	for _, found := range regexp.MustCompile(`(?m)^`+key+`:(.*\n?(?:(?:[ #{].*|- .*|\r)?\n)*(?: .*|- .*)?)`).FindAllStringSubmatch(text, -1) {
		lines += found[1] + "\n"
	}
	return lines
}

var (
	action   = regexp.MustCompile(`(?s)\{\{-?\s*(.*?)\s*-?\}\}`)
	fileName = regexp.MustCompile(`[\w./*-]+\.(ya?ml|gotmpl)\b`)
	// includesText matches a line that pastes more of the helmfile in, such as its templates.
	includesText = regexp.MustCompile(`(?m)^\{\{-? *(?:readFile "([^"]+)"|tpl \(readFile "([^"]+)"\) \.) *-?\}\}`)
	keyLine      = regexp.MustCompile(`(?m)^( +)["']?([\w.-]+)["']?:`)
)

// sources returns the text of helmfiles, and of the bases, nested helmfiles and included texts that they name.
func sources(paths ...string) string {
	var all strings.Builder
	for seen := sets.New[string](); len(paths) > 0; paths = paths[1:] {
		matches, _ := filepath.Glob(filepath.Join(paths[0], "*.y*ml*"))
		if strings.Contains(paths[0], "*") {
			matches, _ = filepath.Glob(paths[0])
		}
		paths = append(paths, matches...)
		text, err := os.ReadFile(paths[0])
		if err != nil || seen.Has(paths[0]) {
			continue
		}
		seen.Insert(paths[0])
		all.WriteString(string(text) + "\n---\n")
		for _, name := range fileName.FindAllString(block(string(text), "(?:bases|helmfiles)"), -1) {
			paths = append(paths, filepath.Join(filepath.Dir(paths[0]), name))
		}
		for _, found := range includesText.FindAllStringSubmatch(string(text), -1) {
			paths = append(paths, filepath.Join(filepath.Dir(paths[0]), found[1]+found[2]))
		}
	}
	return all.String()
}

func (s *State) source() string {
	paths := []string{s.Path}
	for _, base := range s.Bases {
		paths = append(paths, s.Locate(base))
	}
	return sources(paths...)
}

// Environments returns the names of those that the helmfiles define, or else "default". helmfile lists them only with an
// environment that it can evaluate, which the default one often is not.
func (p *Program) Environments(ctx context.Context) []string {
	names := sets.New[string]()
	for part := range strings.SplitSeq(sources(p.path), "\n---") {
		keys := keyLine.FindAllStringSubmatch(block(part, "environments"), -1)
		for _, key := range keys {
			if len(key[1]) <= len(keys[0][1]) {
				names.Insert(key[2])
			}
		}
	}
	for _, name := range append([]string{"default"}, sets.List(names)...) {
		if states, err := p.Build(ctx, name, nil); err == nil {
			names = Environments(states)
			break
		}
	}
	if len(names) == 0 {
		return []string{"default"}
	}
	return sets.List(names)
}

// Environments returns the names of those that the states define.
func Environments(states []*State) sets.Set[string] {
	names := sets.New[string]()
	for _, s := range states {
		names.Insert(slices.Collect(maps.Keys(s.Environments))...)
	}
	return names
}

var waitIsFalse = regexp.MustCompile(`\bwait: +false\b`)

// Waits is false if the release or its helmDefaults say so. The build prints false for a default that is not given, too.
func (r *Release) Waits() bool {
	if r.Wait != nil {
		return *r.Wait
	}
	return *cmp.Or(r.State.Defaults.Wait, new(false)) || !waitIsFalse.MatchString(block(r.State.source(), "helmDefaults"))
}
