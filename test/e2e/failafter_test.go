package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAWaitSaysWhyAndFailsAfter(t *testing.T) {
	t.Parallel()
	web := Deployment("web", "web:2")
	for reason, stuck := range map[string]Manifest{
		"Unschedulable":    web.With("spec: {template: {spec: {nodeSelector: {zone: nowhere}}}}"),
		"ImagePullBackOff": web.Pods(ImagePullBackOff),
		"CrashLoopBackOff": web.Pods(CrashLoopBackOff),
		"FailedCreate":     web + Object("v1", "ResourceQuota", "one").With("spec: {hard: {pods: 1}}"),
	} {
		t.Run(reason, func(t *testing.T) {
			e := NewPlain(t)
			e.Deploy(Deployment("web", "web:1"))
			log := e.DeployFails(stuck, "--fail-after", "1s", "--rollback-on-failure").Stderr
			assert.Regexp(t, `(?s)held up: deployment/web [^\n]*\n[^\n]* \^ `+reason+`.*Error: Gave up after 1s of `+reason+`.*Rolled back to revision 1`, log)
		})
	}
}
