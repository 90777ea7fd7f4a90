package ui

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest/escape"
	"github.com/deployer/deployer/internal/ui/summary"
	"github.com/deployer/deployer/pkg/appset"
)

type differenceJSON struct {
	App         string        `json:"app"`
	Namespace   string        `json:"namespace"`
	Contexts    []string      `json:"contexts"`
	FromContext string        `json:"fromContext"`
	OnlyIn      string        `json:"onlyIn,omitempty"`
	Chart       string        `json:"chart,omitempty"`
	Previous    string        `json:"previousChart,omitempty"`
	Images      []imageChange `json:"images"`
	Sections    []sectionJSON `json:"sections"`

	summary *summary.Summary
}

type imageChange struct {
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
}

func newDifferenceJSON(d appset.Difference) differenceJSON {
	s := summary.Of(d.Plan)
	item := differenceJSON{
		App: d.App.Name, Namespace: d.App.Namespace, FromContext: d.FromContext, OnlyIn: d.OnlyIn, Chart: clean(d.Chart), Previous: clean(d.PreviousChart),
		Images: []imageChange{}, Sections: lists.Map(s.Sections, newSectionJSON), summary: s,
	}
	for _, section := range s.Sections {
		for _, group := range section.Groups {
			for _, field := range group.Fields {
				if image := (imageChange{field.Old, field.New}); field.Image && image != (imageChange{}) && !slices.Contains(item.Images, image) {
					item.Images = append(item.Images, image)
				}
			}
		}
	}
	return item
}

// Comparison prints how the environment to would change if it became as from: the charts, the images, and
// then each app's summary. Clusters on which an app differs in the same way share one entry.
func (u *UI) Comparison(from, to string, differences []appset.Difference) error {
	items := []differenceJSON{}
	for _, d := range differences {
		item := newDifferenceJSON(d)
		i := slices.IndexFunc(items, func(other differenceJSON) bool {
			other.Contexts, other.summary = nil, item.summary
			return other.App == item.App && reflect.DeepEqual(other, item)
		})
		if i < 0 {
			i, items = len(items), append(items, item)
		}
		items[i].Contexts = append(items[i].Contexts, d.Context)
	}
	if u.options.Machine {
		return u.document(struct {
			From       string           `json:"from"`
			To         string           `json:"to"`
			HasChanges bool             `json:"hasChanges"`
			Apps       []differenceJSON `json:"apps"`
		}{from, to, len(items) > 0, items})
	}
	if len(items) == 0 {
		u.Line(escape.Line(fmt.Sprintf("No differences between %s and %s", from, to)))
		return nil
	}
	u.lines(u.results, paragraph, span{bold, escape.Line(fmt.Sprintf("What would change in %s if it became as %s", to, from))})
	u.overview("Charts", items, func(d differenceJSON) []string {
		if d.Chart == d.Previous {
			return nil
		}
		return []string{chartChange(d.Previous, d.Chart)}
	})
	u.overview("Images", items, func(d differenceJSON) []string {
		return lists.Map(d.Images, func(i imageChange) string { return cmp.Or(i.Old, "none") + " → " + cmp.Or(i.New, "none") })
	})
	for _, d := range items {
		heading := fmt.Sprintf("App '%s' on %s, against %s", d.App, strings.Join(d.Contexts, ", "), d.FromContext)
		if d.OnlyIn != "" {
			heading += ": only in " + d.OnlyIn
		}
		u.lines(u.results, paragraph, span{bold, escape.Line(heading)})
		u.sections(d.summary)
	}
	return nil
}

// overview prints a titled list with each distinct line of the apps, or nothing if they have none.
func (u *UI) overview(title string, items []differenceJSON, linesOf func(differenceJSON) []string) {
	spans := []span{{bold, title}}
	for _, d := range items {
		for _, text := range linesOf(d) {
			if line := plain("\n  " + escape.Line(d.App+": "+text)); !slices.Contains(spans, line) {
				spans = append(spans, line)
			}
		}
	}
	if len(spans) > 1 {
		u.lines(u.results, paragraph, spans...)
	}
}
