package render

import (
	"maps"
	"slices"
	"text/template"
	"time"

	"github.com/deployer/deployer/internal/budget"
	"github.com/deployer/deployer/pkg/source/chart/internal/generated"
)

// repeatableFunctions replaces the functions that depend on the clock, the
// machine's time zone or the order of a Go map.
func repeatableFunctions(recorder *generated.Recorder, at time.Time, used *bool) template.FuncMap {
	if _, offset := at.Zone(); offset == 0 {
		at = at.UTC()
	} else {
		at = at.In(time.FixedZone("", offset))
	}
	sprigDate := budget.Sprig()["date"].(func(string, any) string)
	date := func(layout string, value any) string {
		if moment, ok := value.(time.Time); ok && (moment.Location() == at.Location() || moment.Location() == generated.TimeZone) {
			return moment.Format(layout)
		}
		return sprigDate(layout, value)
	}
	return template.FuncMap{
		"now":      recorder.Now(func() time.Time { *used = true; return at }),
		"date":     date,
		"htmlDate": func(value any) string { return date(time.DateOnly, value) },
		"keys": func(dicts ...map[string]any) []string {
			keys := []string{}
			for _, dict := range dicts {
				keys = append(keys, slices.Sorted(maps.Keys(dict))...)
			}
			return keys
		},
		"values": func(dict map[string]any) []any {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(dict)) {
				values = append(values, dict[key])
			}
			return values
		},
	}
}
