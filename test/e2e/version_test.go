package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// No release up to 1.34 has schedulingGroup.
func TestAFieldThatOnlyClientGoKnowsFailsThePlan(t *testing.T) {
	e := New(t)
	newer := (Deployment("a", "web:1") + Deployment("b", "web:1")).With("spec: {template: {spec: {schedulingGroup: {podGroupName: g}}}}")
	var report string
	assert.Empty(t, e.Record(func() { report = e.DeployFails(ConfigMap("first") + newer).Stderr }).Writes())
	assert.Equal(t, 2, strings.Count(report, "unknown field .spec.template.spec.schedulingGroup"))
}
