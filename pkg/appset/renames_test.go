package appset

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/resources"
)

// outlinesFrom reads "APP:OBJECT,OBJECT". An object called ns is a Namespace, and any other a ConfigMap.
func outlinesFrom(text string) (outlines []*outline) {
	for word := range strings.FieldsSeq(text) {
		name, objects, _ := strings.Cut(word, ":")
		var of app.Outline
		for object := range strings.SplitSeq(objects, ",") {
			kind := "ConfigMap"
			if object == "ns" {
				kind = "Namespace"
			}
			of.Objects = append(of.Objects, resources.New(map[string]any{"apiVersion": "v1", "kind": kind, "metadata": map[string]any{"name": object}}))
		}
		outlines = append(outlines, newOutline(newAppPlan(&Cluster{}, app.Ref{Name: name}, nil), &of))
	}
	return outlines
}

func TestARenameIsToldByTheObjects(t *testing.T) {
	for name, c := range map[string]struct{ olds, news, want string }{
		"most objects":             {"old:a,b,c", "other:x new:a,b", "old is new"},
		"half of them":             {"old:a,b", "new:a", ""},
		"two at once":              {"p:a q:b", "r:b s:a", "p is s q is r"},
		"two candidates":           {"old:a", "new:a newer:a", "old may be newer"},
		"only a Namespace is same": {"old:ns,a", "new:ns,b", ""},
		"nothing but a Namespace":  {"old:ns", "new:ns", "old is new"},
	} {
		olds := outlinesFrom(c.olds)
		renamed, unclear := pairRenames(olds, outlinesFrom(c.news))
		var got []string
		for _, old := range olds {
			if to := renamed[old]; to != nil {
				got = append(got, old.app.App.Name+" is "+to.app.App.Name)
			} else if to := unclear[old]; to != nil {
				got = append(got, old.app.App.Name+" may be "+to.app.App.Name)
			}
		}
		assert.Equal(t, c.want, strings.Join(got, " "), name)
	}
}
