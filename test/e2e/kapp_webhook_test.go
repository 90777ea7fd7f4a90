package e2e

import (
	"errors"
	"sync/atomic"
	"testing"
)

func TestKappWritesWhatAWebhookAdmitsOnlyInOrder(t *testing.T) {
	e := NewPlain(t).AsKapp()
	e.WithApp("platform").Deploy(CRD("Widget"))
	var exists atomic.Bool
	e.Webhook("widgets", func(a *Admission) error {
		if !a.DryRun && a.Object.GetName() == "first" {
			exists.Store(true)
		}
		if a.Object.GetName() == "second" && !exists.Load() {
			return errors.New("first does not exist")
		}
		return nil
	})
	e.Deploy(Custom("Widget", "first").Annotate(kappKey+"change-group", "first") +
		Custom("Widget", "second").Annotate(kappKey+"change-rule", "upsert after upserting first"))
}
