package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestApplyLabels(t *testing.T) {
	const (
		selector = "spec: {selector: {matchLabels: {}}}"
		scoped   = "spec: {selector: {matchLabels: {app: v}}"
		template = "template: {metadata: {OWN}}"
	)
	users := with(t, `additionalLabels: {team: t}
ownershipLabelRules: [{path: [spec, pod, labels], `+matchAll+`}]
labelScopingRules: [{path: [spec, own], `+matchAll+`}, {path: [spec, default], isDefault: true, `+matchAll+`}]`)
	for _, c := range []struct {
		cfg                    *Config
		scope                  Scope
		kind, optOut, in, want string
	}{
		{Default(), ScopeNone, "apps/v1 Deployment", "", selector, selector},
		{Default(), ScopeTemplates, "apps/v1 Deployment", "", selector, "spec: {selector: {matchLabels: {}}, " + template + "}"},
		{Default(), ScopeSelectors, "apps/v1 DaemonSet", "", selector, scoped + ", " + template + "}"},
		{Default(), ScopeSelectors, "batch/v1 Job", "", "", "spec: {" + template + "}"},
		{Default(), ScopeSelectors, "batch/v1 CronJob", "", "", "spec: {jobTemplate: {spec: {" + template + "}}}"},
		{Default(), ScopeSelectors, "apps/v1 StatefulSet", "", "spec: {volumeClaimTemplates: [{metadata: {}}, {metadata: {labels: {}}}]}",
			"spec: {volumeClaimTemplates: [{metadata: {}}, {metadata: {OWN}}], " + template + "}"},
		{Default(), ScopeSelectors, "apps/v1 ReplicaSet", "", "spec: {template: wrong}", "spec: {template: wrong}"},
		{Default(), ScopeSelectors, "v1 Service", "", "spec: {selector: {a: b}}", "spec: {selector: {a: b, app: v}}"},
		{Default(), ScopeSelectors, "v1 Service", "", "spec: {}", "spec: {}"},
		{Default(), ScopeSelectors, "policy/v1beta1 PodDisruptionBudget", "", selector, scoped + "}"},
		{Default(), ScopeSelectors, "policy/v1 PodDisruptionBudget", "", selector, selector},
		{Default(), ScopeSelectors, "apps/v1 Deployment", "disable-default-ownership-label-rules", selector, scoped + "}"},
		{Default(), ScopeSelectors, "v1 Service", "disable-default-label-scoping-rules", "spec: {selector: {}}", "spec: {selector: {}}"},
		{Default(), ScopeSelectors, "v1 Service", "disable-label-scoping", "spec: {selector: {}}", "spec: {selector: {}}"},
		{users, ScopeNone, "a/v1 B", "", "spec: {own: {}, default: {}}", "spec: {own: {app: v}, default: {}, pod: {OWN}}"},
		{users, ScopeSelectors, "a/v1 B", "", "spec: {default: {}}", "spec: {default: {app: v}, pod: {OWN}}"},
	} {
		own := "labels: {app: v, kapp.k14s.io/association: s}"
		if c.cfg == users {
			own = strings.Replace(own, "{", "{team: t, ", 1)
		}
		annotations := "annotations: {kapp.k14s.io/" + c.optOut + ": ''}"
		o := object(t, c.kind, "metadata: {"+annotations+"}, "+c.in)
		c.cfg.ApplyLabels(o, "app", "v", "s", c.scope)
		want := strings.ReplaceAll("metadata: {OWN, "+annotations+"}, "+c.want, "OWN", own)
		assert.Equal(t, object(t, c.kind, want), o, "%s %s in scope %d", c.kind, c.optOut, c.scope)
	}
}
