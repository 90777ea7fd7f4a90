package readiness

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/pkg/resources"
)

// judgeWith has the rule for every object, before one that must never be reached.
func judgeWith(t *testing.T, rule string) Judge {
	t.Helper()
	const item = "- {resourceMatchers: [{allMatcher: {}}], "
	input, err := resources.Parse("c.yml", []byte("apiVersion: deployer/v1\nkind: Config\nwaitRules:\n"+
		item+rule+"}\n"+item+"conditionMatchers: [{type: Ready, status: 'True', failure: true}]}"))
	require.NoError(t, err)
	cfg, _, err := config.Extract(input, nil)
	require.NoError(t, err)
	return Judge{Config: cfg}
}

func TestConditionRules(t *testing.T) {
	judge := judgeWith(t, `supportsObservedGeneration: true, conditionMatchers: [
  {type: Ready, status: 'True', success: true}, {type: Started, status: 'True', unblockChanges: true},
  {type: Healthy, status: 'False', failure: true}, {type: Synced, status: 'True', success: true, supportsObservedGeneration: true}]`)
	for status, want := range map[string]State{
		seen:                                                                         {Status: Ongoing},
		conditions("Ready=True"):                                                     {Status: Ongoing},
		seen + conditions("Ready=True"):                                              {Status: OK},
		seen + conditions("Ready=False"):                                             {Status: Ongoing},
		seen + conditions("Started=True"):                                            {Status: Ongoing, Unblocks: true},
		seen + conditions("Started=True", "Ready=True"):                              {Status: OK},
		seen + conditions("Ready=True", "Healthy=False"):                             {Status: Failed},
		"observedGeneration: '1', " + conditions("Ready=True"):                       {Status: Ongoing},
		"observedGeneration: '2', " + conditions("Ready=True"):                       {Status: OK},
		"observedGeneration: 5c7f, " + conditions("Ready=True"):                      {Status: OK},
		seen + "conditions: [{type: Synced, status: 'True', observedGeneration: 1}]": {Status: Ongoing},
		seen + "conditions: [{type: Synced, status: 'True', observedGeneration: 2}]": {Status: OK},
	} {
		got := judge.State(sample{kind: deploymentKind, status: status}.object(t), time.Now(), nil)
		assert.NotEmpty(t, got.Message)
		got.Message = ""
		assert.Equal(t, want, got, status)
	}
	assert.True(t, judge.MayWait(sample{kind: "v1 ConfigMap"}.object(t)))
}

func script(body string) string {
	return "ytt: {funcContractV1: {resource.star: " + strconv.Quote("def is_done(resource):\n"+body+"\nend") + "}}"
}

func TestScriptRules(t *testing.T) {
	judge := judgeWith(t, script(`state = resource.status.state
if resource.currentTime - resource.startTime > 60:
  return {"done": True, "successful": False, "message": "late"}
end
return {"done": state in ["good", "bad"], "successful": state == "good", "message": state, "unblockChanges": state == "half"}`))
	for state, want := range map[string]State{
		"good": {Status: OK, Message: "good"}, "bad": {Status: Failed, Message: "bad"},
		"half": {Status: Ongoing, Message: "half", Unblocks: true, Timed: true}, "new": {Status: Ongoing, Message: "new", Timed: true},
	} {
		o := sample{kind: customKind, status: "state: " + state}.object(t)
		assert.Equal(t, want, judge.State(o, time.Now(), nil))
		assert.Equal(t, "fail late", verdict(judge.State(o, time.Now().Add(-time.Hour), nil)))
		assert.NotContains(t, o.Object, "startTime")
	}
}

func TestScriptErrors(t *testing.T) {
	for body, want := range map[string]string{
		"return resource.status.missing": "2 | return",
		"return True":                    "other than a map",
		"return {1: 2}":                  "ytt",
		`return {"done": "yes"}`:         "True or False",
	} {
		got := judgeWith(t, script(body)).State(sample{kind: customKind}.object(t), time.Now(), nil)
		assert.Equal(t, Error, got.Status, body)
		assert.Contains(t, got.Message, want)
	}
	secret := sample{kind: "v1 Secret"}.object(t)
	secret.Object["data"] = map[string]any{"key": "hunter"}
	got := judgeWith(t, script("fail(resource.data.key)")).State(secret, time.Now(), nil)
	assert.Contains(t, got.Message, "line 2 of the script")
	assert.NotContains(t, got.Message, "hunter")
}
