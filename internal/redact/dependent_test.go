package redact

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/resources"
)

func TestDependent(t *testing.T) {
	const whole, part = `"<-- value not shown (#1)"`, "<value not shown (#1)>"
	public := NewPublic([]Value{{Text: "admin"}}, func() []any { return []any{"spec env name value image a b A B nginx admin"} })
	for name, c := range map[string]struct {
		public *Public
		// later is the object that is masked, if it is not ours.
		ours, theirs, later, want string
	}{
		"short":                   {ours: `{a: x, b: x}`, theirs: `{a: z, b: x}`, want: `{a: ` + whole + `, b: x}`},
		"number":                  {ours: `{a: 12}`, theirs: `{a: 23}`, want: `{a: ` + whole + `}`},
		"in a URL":                {ours: `{a: "db://me:p!w@host"}`, theirs: `{a: "db://me:qxz@host"}`, want: `{a: "db://me:` + part + `@host"}`},
		"hashes that start alike": {ours: `{a: "sum=ab12"}`, theirs: `{a: "sum=ab92"}`, want: `{a: "sum=` + part + `"}`},
		"in a file that was edited": {
			ours: `{a: "size: 1\npin: 77\n"}`, theirs: `{a: "size: 1\npin: 88\n"}`,
			later: `{a: "size: 2\npin: 77\n"}`, want: `{a: "size: 2\npin: ` + part + `\n"}`,
		},
		"one of a list": {
			ours: `{env: [{name: A, value: x}, {name: B, value: x}]}`, theirs: `{env: [{name: B, value: x}, {name: A, value: z}]}`,
			want: `{env: [{name: A, value: ` + whole + `}, {name: B, value: x}]}`,
		},
		"changed by hand":      {ours: `{a: x}`, theirs: `{a: z}`, later: `{a: other}`, want: `{a: ` + whole + `}`},
		"an argument":          {ours: `{a: [-v, x]}`, theirs: `{a: [-v, z]}`, want: `{a: [-v, ` + whole + `]}`},
		"a key":                {ours: `{a: {x: null}}`, theirs: `{a: {z: null}}`, want: `{a: {"` + part + `": null}}`},
		"left out":             {ours: `{a: x}`, theirs: `{}`, want: `{a: ` + whole + `}`},
		"failed":               {public: public, ours: `{a: 3f9c, image: nginx}`, want: `{a: ` + whole + `, image: nginx}`},
		"failed, a known word": {public: public, ours: `{a: ADMIN, image: nginx}`, want: `{a: ` + whole + `, image: nginx}`},
	} {
		t.Run(name, func(t *testing.T) {
			object := func(spec string) *resources.Object {
				return resources.New(parse(t, `{kind: Thing, metadata: {name: one}, spec: `+spec+`}`))
			}
			var others []*resources.Object
			if c.theirs != "" {
				others = append(others, object(c.theirs))
			}
			r := New(c.public.Dependent([]*resources.Object{object(c.ours)}, others))
			if c.later == "" {
				c.later = c.ours
			}
			require.Equal(t, object(c.want).Object, r.Object(object(c.later), Placeholders{}).Object)
		})
	}
}

func TestAPodIsMaskedLikeItsTemplate(t *testing.T) {
	deployment := func(value string) []*resources.Object {
		return []*resources.Object{resources.New(parse(t, `{kind: Deployment, metadata: {name: web}, spec: {template: {spec: {env: [{name: A, value: `+value+`}]}}}}`))}
	}
	pod := resources.New(parse(t, `{kind: Pod, metadata: {name: web-1, ownerReferences: []}, spec: {env: [{name: A, value: x}]}}`))
	require.Equal(t, []string{".env.value"}, New(Dependent(deployment("x"), deployment("z"))).Fields(pod))
}
