package ui

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/ui/textdiff"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// kappDiffs returns copies of the steps, sorted as kapp sorts its line diffs, and with Before and After as kapp shows them.
func kappDiffs(steps []*clusterapply.Step, paths []string) []*clusterapply.Step {
	shown := lists.Map(steps, func(step *clusterapply.Step) *clusterapply.Step {
		copied := *step
		copied.Change = withKappSides(*step.Change)
		return &copied
	})
	slices.SortStableFunc(shown, func(a, b *clusterapply.Step) int {
		x, y := a.Object().Source, b.Object().Source
		return cmp.Or(cmp.Compare(sectionOf(a), sectionOf(b)), cmp.Compare(pathIndex(paths, x.File), pathIndex(paths, y.File)),
			cmp.Compare(x.File, y.File), cmp.Compare(x.Line, y.Line))
	})
	return shown
}

// sectionOf puts versioned objects before others, and within each the input before the deletes.
func sectionOf(step *clusterapply.Step) (section int) {
	if _, version := manifest.BaseKey(step.Object().Key()); version == 0 || !manifest.HasAnnotation(step.Object(), names.Versioned) {
		section += 2
	}
	if step.Desired == nil {
		section++
	}
	return section
}

// pathIndex returns the index of the -f argument that a file came from. A file under none of them came from stdin.
func pathIndex(paths []string, file string) int {
	holds := func(path string) bool {
		inside, err := filepath.Rel(path, file)
		return err == nil && filepath.IsLocal(inside)
	}
	if i := slices.IndexFunc(paths, holds); i >= 0 {
		return i
	}
	return slices.Index(paths, "-")
}

func withKappSides(c diff.Change) *diff.Change {
	c.Before, c.After, c.Sent = withServerMetadata(c.Before, c.Live), withServerMetadata(c.After, c.Live), withServerMetadata(c.Sent, c.Live)
	if c.Before == nil || c.After == nil {
		return &c
	}
	// A new version is compared with the one before it, and the header already has its name.
	c.After.SetName(c.Before.GetName())
	if dropsKubectlAnnotation(&c) {
		manifest.SetAnnotation(c.Before, names.KubectlLastApplied, kubectlAnnotation(&c))
	}
	return &c
}

// withServerMetadata returns a copy of one side of a diff with the metadata that the server set on the live
// object, except managedFields.
func withServerMetadata(side, live *resources.Object) *resources.Object {
	if side == nil {
		return nil
	}
	side = manifest.Shallow(side)
	for _, key := range []string{"creationTimestamp", "generation", "resourceVersion", "uid"} {
		if value, found := manifest.Map(contentOf(live), "metadata")[key]; found {
			manifest.EnsureMap(side.Object, "metadata")[key] = value
		}
	}
	return side
}

// dropsKubectlAnnotation reports whether the change is a PUT that removes kubectl's last-applied-configuration annotation.
func dropsKubectlAnnotation(c *diff.Change) bool {
	return c.Op == diff.Update && c.Requests() != nil && !c.Requests().Apply && manifest.HasAnnotation(c.Live, names.KubectlLastApplied)
}

// kubectlAnnotation returns the last-applied-configuration annotation, or a placeholder if it has any value that the
// masked object does not show, since that may be a secret.
func kubectlAnnotation(c *diff.Change) string {
	text := manifest.Annotation(c.Live, names.KubectlLastApplied)
	var applied map[string]any
	if utiljson.Unmarshal([]byte(text), &applied) != nil || !fields.Satisfies(c.Before.Object, applied) {
		return redact.Mask{}.String()
	}
	return text
}

// ChangedLines returns the lines that a change adds or removes, as kapp's conflict error lists them.
func ChangedLines(change *diff.Change) (string, error) {
	change = withKappSides(*change)
	lines, err := textdiff.Objects(contentOf(change.Before), contentOf(change.After))
	var text strings.Builder
	for _, line := range lines {
		if sign := map[textdiff.Op]string{textdiff.Removed: "-", textdiff.Added: "+"}[line.Op]; sign != "" {
			fmt.Fprintf(&text, "\n%3d,%3d %s %s", line.Left, line.Right, sign, line.Text)
		}
	}
	return text.String(), err
}
