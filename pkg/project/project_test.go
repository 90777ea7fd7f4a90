package project

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app"
)

const teams = head + `include: ["teams/*/apps.yaml"]
x-data: &data {tier: data}
vars: {cache: {enabled: false}, first: [db], nothing: null}
defaults: {namespace: shop, failAfter: 5m, labels: {owner: platform}, version: 1.0.0, needs: [db]}
environments: {test: {clusters: [{context: main}]}}
apps:
  - {name: db, chart: repo/db, labels: *data, failAfter: 1m, x-note: free}
  - {name: cache, chart: repo/cache, enabled: "${cache.enabled}", version: "${cache.version}", labels: *data}
`

func TestChoosingApps(t *testing.T) {
	write(t, "deployer.yaml", teams, "teams/README.md", "", "teams/web/web.yaml", "",
		"teams/web/apps.yaml", `apps: [{name: web, files: [web.yaml], needs: [db, cache], labels: {owner: web}}, {name: job, files: [web.yaml], needs: "${first}"}]`)
	for want, options := range map[string]Options{
		"db web job": {},
		"db cache":   {Labels: []string{"tier=data"}, Vars: []string{"cache={enabled: true, version: 2}"}},
		"job":        {Labels: []string{"owner=platform,tier!=data"}},
		"web job":    {Labels: []string{"owner=web", "name=job"}},
		"web":        {Labels: []string{"tier=none", "owner=web"}},
		"db web":     {Labels: []string{"owner=web"}, IncludeNeeds: true},
		"db":         {Labels: []string{"owner=platform"}, Apps: []string{"db", "web"}},
	} {
		options.Environment = "test"
		p, err := Load("deployer.yaml", options)
		require.NoError(t, err)
		require.Equal(t, want, strings.Join(lists.Map(p.Clusters[0].Apps, func(ref app.Ref) string { return ref.Name }), " "))
		require.Equal(t, options.Labels != nil, p.Narrowed)
		all := p.Clusters[0].All
		require.Equal(t, []time.Duration{time.Minute, 5 * time.Minute}, []time.Duration{all[0].Settings.FailAfter, all[1].Settings.FailAfter})
		require.Equal(t, []string{"shop/db"}, all[len(all)-1].Needs)
	}
	for want, selector := range map[string]string{"-l tier=none chooses no app": "tier=none", "expected KEY=VALUE": ""} {
		_, err := Load("deployer.yaml", Options{Environment: "test", Labels: []string{selector}})
		require.ErrorContains(t, err, strings.TrimPrefix(want, "-l "))
	}
}

func TestMistakesHaveTheirFileAndLine(t *testing.T) {
	const included, web = "teams/web/apps.yaml", "apps:\n- {name: web, chart: repo/web, "
	for _, c := range []struct{ old, new, included, want string }{
		{included: web + "namspace: a}", want: included + `:2: unknown key "namspace"; did you mean "namespace"?`},
		{included: "vars: {}\napps: []", want: included + `:1: unknown key "vars"; choose from apps`},
		{included: "apps:\n- {name: db, chart: r/c}", want: included + ":2: the app db is already defined at deployer.yaml:10"},
		{included: web + "values: [deployer.yaml]}", want: included + ":2: deployer.yaml does not exist"},
		{included: "# none\n", want: included + ": the file is empty"},
		{included: web + `enabled: "${cache.enabeld}"}`, want: included + `:2: unknown variable "cache.enabeld"; did you mean "cache.enabled"?`},
		{included: web + `enabled: "${nothing}"}`, want: included + ":2: enabled must be true or false"},
		{included: web + `version: "${cache}"}`, want: included + ":2: the variable cache has a map or a list where a text is needed"},
		{included: web + "values: [{path: a, inline: {}, optional: true}]}", want: included + ":2: an item of values needs either path or inline"},
		{included: web + "values: [{inline: [a]}]}", want: included + ":2: inline must be a map"},
		{old: "teams/*", new: "team/*", want: "deployer.yaml:4: team/*/apps.yaml matches no file"},
		{old: "namespace: shop", new: "chart: r/c", want: "deployer.yaml:7: chart says what an app is, so it cannot have a default"},
		{old: "failAfter: 5m", new: "failAfter: 5", want: `deployer.yaml:7: failAfter must be a duration such as 90s or 10m, not "5"`},
		{old: "{clusters", new: "{varsFiles: [absent], clusters", want: "deployer.yaml:8: absent does not exist"},
		{old: "{clusters", new: "{varsFiles: [vars.yaml], clusters", want: "vars.yaml: line 2: a is set a second time"},
		{old: "{clusters", new: `{instance: "", clusters`, want: "deployer.yaml:8: instance is empty"},
	} {
		if c.included == "" {
			c.included = "apps: []"
		}
		write(t, "deployer.yaml", strings.Replace(teams, c.old, c.new, 1), included, c.included, "vars.yaml", "a: 1\na: 2")
		_, err := Load("deployer.yaml", Options{Environment: "test"})
		require.EqualError(t, err, c.want)
	}
}
