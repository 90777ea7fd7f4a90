package ui

import (
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/ui/summary"
	"github.com/deployer/deployer/pkg/diff"
)

type sectionJSON struct {
	Effect summary.Effect `json:"effect"`
	Groups []groupJSON    `json:"groups"`
}

type groupJSON struct {
	Op      diff.Op         `json:"op"`
	Objects []identity      `json:"objects"`
	Fields  []summary.Field `json:"fields,omitempty"`
}

func newSectionJSON(section summary.Section) sectionJSON {
	return sectionJSON{section.Effect, lists.Map(section.Groups, func(group summary.Group) groupJSON {
		return groupJSON{group.Op, lists.Map(group.Objects, identify), group.Fields}
	})}
}
