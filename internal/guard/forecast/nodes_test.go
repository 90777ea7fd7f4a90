package forecast

import (
	"fmt"
	"strings"
	"testing"
)

func TestNodes(t *testing.T) {
	node := func(name, spec string) string {
		return object("Node", name, "spec: {"+spec+"}, status: {allocatable: {cpu: 4}}")
	}
	const warning = "warning deployment/web: no node fits its pod: "
	tainted, ssd := node("a", "taints: [{key: gpu, effect: NoSchedule}]"), web("", "nodeSelector: {disk: ssd}", "")
	var many strings.Builder
	for i := range firstNodes.Limit {
		many.WriteString(node(fmt.Sprint("n", i), ""))
	}
	check(t, []scenario{
		{name: "fits", after: ssd, others: node("a", "") + node("b, labels: {disk: ssd}", "")},
		{name: "fits a late node", after: ssd, others: many.String() + node("z, labels: {disk: ssd}", "")},
		{name: "selector", after: ssd, others: node("a", ""), want: []string{warning + "1 of 1 outside its nodeSelector or affinity"}},
		{name: "taint and size", after: web("", "", "resources: {limits: {cpu: 8}}"), others: tainted + node("b", ""),
			want: []string{warning + "1 of 2 with less than the 8 of cpu that it requests; 1 of 2 with the taint gpu:NoSchedule"}},
		{name: "tolerated", after: web("", "tolerations: [{key: gpu, operator: Exists}]", ""), others: tainted},
		{name: "a taint that passes", after: web("", "", ""), others: node("a", "taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]")},
		{name: "another scheduler", after: web("", "schedulerName: batch", ""), others: tainted},
		{name: "no nodes yet", after: ssd},
		{name: "no permission", after: ssd, others: tainted, denied: []string{"Node"}, skipped: "list Node (no permission)"},
	})
}
