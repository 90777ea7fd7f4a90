package readiness

import (
	"errors"
	"maps"
	"time"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/config/ytt"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

func (j Judge) byRule(o *resources.Object) State {
	rule := j.waitRule(o)
	if rule.SupportsObservedGeneration && !observed(o) {
		return unobserved(o)
	}
	if rule.Script() == "" {
		return j.byConditions(rule.Conditions, o)
	}
	state, err := byScript(rule.Script(), o, j.started)
	if err != nil {
		return State{Status: Error, Message: "Wait rule: " + j.Config.WithoutSecrets(err, o).Error()}
	}
	if state.Unblocks && j.KappRules {
		state.Message = unblocking + state.Message
	}
	return state
}

const unblocking = "Allowing blocked changes to proceed: "

// byConditions lets a failure win over a success, and a success over the rest.
func (j Judge) byConditions(matchers []config.ConditionMatcher, o *resources.Object) State {
	state := ongoing("No failing or successful conditions found")
	for _, m := range matchers {
		c := conditionOf(o, m.Type)
		if c["status"] != m.Status || m.SupportsObservedGeneration && !isCurrent(o, c) {
			continue
		}
		met := j.describeMatch(m, c)
		switch {
		case m.Failure:
			return failed("Encountered failure %s", met)
		case state.Status == OK:
		case m.Success:
			state = State{Status: OK, Message: "Encountered successful " + met}
		case m.UnblockChanges:
			state = State{Status: Ongoing, Message: unblocking + "Encountered " + met, Unblocks: true}
		}
	}
	return state
}

// describeMatch describes a condition that matches. kapp's wording keeps the punctuation around an empty reason or message.
func (j Judge) describeMatch(m config.ConditionMatcher, c condition) string {
	met := "condition " + m.Type + " == " + m.Status
	switch {
	case !j.KappRules:
		return withDetail(met, c.why())
	case m.Failure || m.Success:
		return met + ": " + c.text("reason") + " (message: " + c.text("message") + ")"
	}
	return met + ": " + c.text("reason")
}

func byScript(script string, o *resources.Object, started time.Time) (State, error) {
	now := time.Now()
	if started.IsZero() {
		started = now
	}
	resource := maps.Clone(o.Object)
	resource["startTime"], resource["currentTime"] = started.Unix(), now.Unix()
	result, err := ytt.IsDone(script, resource)
	if err != nil {
		return State{}, err
	}
	done, answered := result["done"].(bool)
	if !answered {
		return State{}, errors.New(`is_done must return a dict whose "done" is True or False`)
	}
	state := State{Status: Failed, Message: manifest.String(result, "message")}
	if !done {
		state.Status, state.Timed, state.Unblocks = Ongoing, true, result["unblockChanges"] == true
	} else if result["successful"] == true {
		state.Status = OK
	}
	return state, nil
}
