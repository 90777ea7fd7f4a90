package filter

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/resources"
)

var (
	now = time.Date(2024, 1, 1, 12, 0, 0, 0, time.UTC)
	web = object("Deployment", "prod", "web", "front", "2024-01-01T11:59:00Z")
	db  = object("StatefulSet", "test", "db", "back", "2023-01-01T00:00:00Z")
	ns  = object("Namespace", "", "prod", "", "")
)

func object(kind, namespace, name, tier, created string) *resources.Object {
	return resources.New(map[string]any{"kind": kind, "metadata": map[string]any{
		"namespace": namespace, "name": name, "labels": map[string]any{"tier": tier}, "creationTimestamp": created,
	}})
}

func TestObjects(t *testing.T) {
	for _, test := range []struct {
		flags Flags
		want  string
	}{
		{Flags{}, "web db prod"},
		{Flags{Kinds: []string{"Deployment", "%Set"}}, "web db"},
		{Flags{Kinds: []string{"Deployment", "%Set"}, Namespaces: []string{"te*"}}, "db"},
		{Flags{Namespaces: []string{""}}, "prod"},
		{Flags{Names: []string{"%b"}}, "web db"},
		{Flags{KindNames: []string{"Deployment/web", "StatefulSet/%"}}, "web"},
		{Flags{KindNamespaces: []string{"StatefulSet/test"}}, "db"},
		{Flags{KindNsNames: []string{"Namespace//prod", "Deployment/prod/web"}}, "web prod"},
		{Flags{Labels: []string{"tier=front", "tier in (back)"}}, "web db"},
		{Flags{Age: "5m-"}, "web prod"},
		{Flags{Age: "500h+"}, "db prod"},
		{Flags{JSON: `{"resource": {"kinds": ["Namespace"]}}`, Names: []string{"web"}}, "prod"},
		{Flags{JSON: `{"not": {"resource": {"labels": ["tier=back"]}}}`}, "web prod"},
		{Flags{JSON: `{"or": [{"resource": {"names": ["db"]}}, {"resource": {"namespaces": ["prod"]}}]}`}, "web db"},
		{Flags{JSON: `{"and": [{"resource": {"names": ["%b"]}}, {"resource": {"namespaces": ["prod"]}}]}`}, "web"},
	} {
		filter, err := test.flags.Compile()
		require.NoError(t, err)
		var names []string
		for _, o := range []*resources.Object{web, db, ns} {
			if filter.Matches(o, now) {
				names = append(names, o.GetName())
			}
		}
		assert.Equal(t, test.want, strings.Join(names, " "), "%+v", test.flags)
	}
}

func TestNoFlagsGiveNoFilter(t *testing.T) {
	objects, err := Flags{}.Compile()
	require.NoError(t, err)
	assert.Nil(t, objects)
	changes, err := ParseChanges("")
	require.NoError(t, err)
	assert.Nil(t, changes)
}

func TestBadFlags(t *testing.T) {
	for want, flags := range map[string]Flags{
		`Filter.Labels: label selector "a b"`: {Labels: []string{"a b"}},
		`Filter.Age: age "5m"`:                {Age: "5m"},
		`Filter.Age: age "-5m+"`:              {Age: "-5m+"},
		`Filter.Age: age "+"`:                 {Age: "+"},
		"Filter.JSON: invalid JSON":           {JSON: `{"resource": {}} x`},
		"exactly one key":                     {JSON: `{"resource": {}, "not": {}}`},
		"and its value":                       {JSON: `{"resource": null}`},
		`unknown key "ops"`:                   {JSON: `{"ops": ["add"]}`},
		`unknown field "kind"`:                {JSON: `{"resource": {"kind": ["Pod"]}}`},
		"at least one node":                   {JSON: `{"and": []}`},
		"nested deeper":                       {JSON: strings.Repeat(`{"not":`, 200) + "{}" + strings.Repeat("}", 200)},
	} {
		_, err := flags.Compile()
		assert.ErrorContains(t, err, want)
	}
}

func TestChanges(t *testing.T) {
	changes := []change{{"add", web, nil}, {"update", db, db}, {"delete", nil, ns}}
	for text, want := range map[string]string{
		``:                           "add update delete",
		`{"ops": ["add", "delete"]}`: "add delete",
		`{"newResource": {}}`:        "add update",
		`{"existingResource": {"names": ["web", "prod"]}}`:                                     "delete",
		`{"and": [{"not": {"ops": ["update"]}}, {"not": {"newResource": {"names": ["w%"]}}}]}`: "delete",
	} {
		filter, err := ParseChanges(text)
		require.NoError(t, err)
		var ops []string
		for _, c := range changes {
			if filter.Matches(c.op, c.newObj, c.existing) {
				ops = append(ops, c.op)
			}
		}
		assert.Equal(t, want, strings.Join(ops, " "), text)
	}
	for text, want := range map[string]string{
		`{"ops": ["create"]}`:                  `unknown operation "create"`,
		`{"ops": []}`:                          "at least one operation",
		`{"resource": {}}`:                     `unknown key "resource"`,
		`{"newResource": {"labels": ["a b"]}}`: "label selector",
	} {
		_, err := ParseChanges(text)
		assert.ErrorContains(t, err, want)
	}
}

func TestWildcard(t *testing.T) {
	for pattern, want := range map[string]bool{
		"web-1": true, "web": false, "web%": true, "web*": true, "%-1": true, "%web": false,
		"*eb%": true, "%x%": false, "%": true, "": false, "w*1": false, "web.1": false,
	} {
		assert.Equal(t, want, Wildcard(pattern, "web-1"), pattern)
	}
}

func FuzzFilters(f *testing.F) {
	f.Add(`{"and": [{"resource": {"kinds": ["%t"], "labels": ["tier!=a"]}}]}`)
	f.Add(`{"or": [{"ops": ["add"]}, {"not": {"existingResource": {"names": ["web"]}}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		negated := `{"not":` + text + `}`
		objects, err := Flags{JSON: text}.Compile()
		if opposite, oppositeErr := (Flags{JSON: negated}).Compile(); err == nil && oppositeErr == nil {
			require.NotEqual(t, objects.Matches(web, now), opposite.Matches(web, now))
		}
		changes, err := ParseChanges(text)
		if opposite, oppositeErr := ParseChanges(negated); err == nil && oppositeErr == nil {
			require.NotEqual(t, changes.Matches("add", web, nil), opposite.Matches("add", web, nil))
		}
	})
}

func FuzzParseAge(f *testing.F) {
	f.Add("5m-")
	f.Add("500h+")
	f.Fuzz(func(t *testing.T, text string) {
		if age, err := ParseAge(text); err == nil && text != "" {
			require.Equal(t, strings.HasSuffix(text, "-"), age.Matches(now.Add(time.Second), now))
		}
	})
}
