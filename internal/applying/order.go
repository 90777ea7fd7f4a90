package applying

import (
	"errors"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/order"
	"github.com/deployer/deployer/pkg/diff"
)

// Order builds the graph in which steps run. A cycle is an error that prints it.
func Order(steps []*Step, cfg *config.Config) (*order.Graph, error) {
	nodes := make([]order.Node, len(steps))
	var errs []error
	for i, step := range steps {
		node := order.Node{Name: step.Object().String(), Stage: step.Stage, Prune: step.Prune}
		switch {
		case step.Op == diff.Noop, step.Op == diff.Delete && step.Hook:
		case step.Op == diff.Delete:
			node.Op = order.Delete
		default:
			node.Op = order.Upsert
		}
		if node.Op != order.None {
			var err error
			node.Groups, node.Rules, err = cfg.Ordering(step.Object())
			errs = append(errs, err)
		}
		nodes[i] = node
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return order.Build(nodes)
}
