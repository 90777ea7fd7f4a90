package config

import (
	"github.com/deployer/deployer/internal/config/ytt"
	"github.com/deployer/deployer/pkg/resources"
)

// WaitRule replaces the built-in readiness of the objects that it matches.
type WaitRule struct {
	Matchers matchers `json:"resourceMatchers"`
	// SupportsObservedGeneration first demands that the status describes the current generation.
	SupportsObservedGeneration bool               `json:"supportsObservedGeneration,omitempty"`
	Conditions                 []ConditionMatcher `json:"conditionMatchers,omitempty"`
	Ytt                        *yttWait           `json:"ytt,omitempty"`
}

// ConditionMatcher gives a meaning to one status of one condition.
type ConditionMatcher struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Success bool   `json:"success,omitempty"`
	Failure bool   `json:"failure,omitempty"`
	// UnblockChanges lets the steps that wait for the object start, while the wait for it goes on.
	UnblockChanges bool `json:"unblockChanges,omitempty"`
	// SupportsObservedGeneration ignores the condition if it describes an earlier generation.
	SupportsObservedGeneration bool `json:"supportsObservedGeneration,omitempty"`
}

type yttWait struct {
	Contract struct {
		Script string `json:"resource.star"`
	} `json:"funcContractV1"`
}

func (r *WaitRule) check(at place) {
	if r.Ytt == nil && len(r.Conditions) == 0 {
		at.warnf("has neither conditionMatchers nor ytt, so its objects never become ready")
	}
}

func (m *ConditionMatcher) check(at place) {
	if m.Type == "" || m.Status == "" {
		at.errorf("needs a type and a status")
	}
}

// check compiles the script when the Config is read. Otherwise a mistake would only show after the first write.
func (y *yttWait) check(at place) {
	if y.Contract.Script == "" {
		at.errorf(`needs funcContractV1["resource.star"]`)
	} else if err := ytt.CheckIsDone(y.Contract.Script); err != nil {
		at.errorf("%w", err)
	}
}

// Script returns the Starlark that defines is_done, or nothing for a rule of conditions.
func (r *WaitRule) Script() string {
	if r.Ytt == nil {
		return ""
	}
	return r.Ytt.Contract.Script
}

// WaitRule returns the first wait rule that matches an object, or nil.
func (c *Config) WaitRule(o *resources.Object) *WaitRule {
	s := subjectOf(o)
	for i := range c.Wait {
		if c.Wait[i].Matchers.match(&s) {
			return &c.Wait[i]
		}
	}
	return nil
}
