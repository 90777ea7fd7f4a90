package kapp

import (
	"fmt"

	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
)

// Tally counts steps by what they do and by what they wait for.
type Tally struct {
	Ops   map[diff.Op]int
	Waits map[clusterapply.Wait]int
	// Orphans counts the deletes among Ops that leave their object in the cluster.
	Orphans int
}

// Count returns the tally of some steps.
func Count(steps []*clusterapply.Step) Tally {
	t := Tally{Ops: map[diff.Op]int{}, Waits: map[clusterapply.Wait]int{}}
	for _, step := range steps {
		t.Ops[step.Op]++
		t.Waits[step.Wait]++
		if step.Strategy == diff.Orphan {
			t.Orphans++
		}
	}
	return t
}

// OpsText lists the operations in kapp's words.
func (t Tally) OpsText() string {
	return fmt.Sprintf("%d create, %d delete, %d update, %d noop, %d exists",
		t.Ops[diff.Create], t.Ops[diff.Delete], t.Ops[diff.Update], t.Ops[diff.Noop], t.Ops[diff.Exists])
}

// WaitsText lists the waits in kapp's words.
func (t Tally) WaitsText() string {
	return fmt.Sprintf("%d reconcile, %d delete, %d noop", t.Waits[clusterapply.Reconcile], t.Waits[clusterapply.Deletion], t.Waits[""])
}

// Description is what an app change says of a deploy.
func (t Tally) Description() string {
	return "update: Op: " + t.OpsText() + " / Wait to: " + t.WaitsText()
}
