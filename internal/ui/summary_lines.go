package ui

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/escape"
	"github.com/deployer/deployer/internal/ui/summary"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

var sectionTitles = map[summary.Effect]string{
	summary.Refused:     "Cannot be applied",
	summary.Replaces:    "Deletes and creates again",
	summary.Deletes:     "Deletes",
	summary.Restarts:    "Restarts pods",
	summary.MayRestart:  "May restart pods",
	summary.LaterImages: "Changes images, for pods that start later",
	summary.Creates:     "Creates",
	summary.Changes:     "Changes",
	summary.Hooks:       "Runs hooks",
	summary.Leaves:      "Leaves alone",
	summary.Waits:       "Waits for",
}

// summaryLine is a line of a section, the same in a terminal and in Markdown.
type summaryLine struct {
	color color
	text  string
	rank  rank
}

// rank decides which lines are kept when not all fit: lower ranks are kept first. A line never has a lower rank than
// the line that it is indented under.
type rank int

const (
	hurtingObject rank = iota
	essentialField
	hurtingField
	otherObject
	otherField
	hurtingDetail
	otherDetail
)

// How many objects of a group are named. A larger group is counted by kind, and the JSON has the names.
const (
	namedIfItHurts = 50
	namedOtherwise = 10
	namesWidth     = 110
)

// sectionLayout lays out the groups of one section.
type sectionLayout struct {
	effect summary.Effect
	// home is the app's namespace, which is left out of object names.
	home string
}

// summaryBlock is a section, or the plan's remarks, laid out.
type summaryBlock struct {
	title string
	lines []summaryLine
}

func blocksOf(s *summary.Summary) []summaryBlock {
	blocks := lists.Map(s.Sections, func(section summary.Section) summaryBlock {
		block := summaryBlock{title: fmt.Sprintf("%s (%s)", sectionTitles[section.Effect], Count(section.Objects, "object"))}
		for _, group := range section.Groups {
			block.lines = append(block.lines, sectionLayout{section.Effect, s.Namespace}.group(group)...)
		}
		return block
	})
	if len(s.Remarks) == 0 {
		return blocks
	}
	return append(blocks, summaryBlock{"Notes", lists.Map(s.Remarks, func(text string) summaryLine {
		return summaryLine{yellow, "* " + text, essentialField}
	})})
}

func (l sectionLayout) group(group summary.Group) []summaryLine {
	head, fieldRank, detailRank := otherObject, otherField, otherDetail
	if l.effect.CanHurt() {
		head, fieldRank, detailRank = hurtingObject, hurtingField, hurtingDetail
	} else if l.effect == summary.Changes && slices.ContainsFunc(group.Fields, summary.Field.Essential) {
		head = essentialField
	}
	sign, color := opSign(group.Op, l.effect)
	var lines []summaryLine
	for text := range strings.SplitSeq(l.objects(group.Objects), "\n") {
		lines = append(lines, summaryLine{color, sign + " " + text, head})
		sign = " "
	}
	for _, field := range group.Fields {
		line := fieldLine(field)
		if line.rank = fieldRank; field.Essential() {
			line.rank = max(head, essentialField)
		}
		lines = append(lines, line)
		for _, text := range field.Lines {
			lines = append(lines, summaryLine{detailColor(text), "        " + text, detailRank})
		}
	}
	return lines
}

func opSign(op diff.Op, effect summary.Effect) (string, color) {
	switch {
	case effect == summary.Refused || effect == summary.Replaces:
		return "!", red
	case effect == summary.Hooks || effect == summary.Leaves || effect == summary.Waits:
		return "*", cyan
	case op == diff.Create:
		return "+", green
	case op == diff.Delete:
		return "-", red
	}
	return "~", yellow
}

func detailColor(text string) color {
	switch {
	case strings.HasPrefix(text, "+ "):
		return green
	case strings.HasPrefix(text, "- "):
		return red
	}
	return faint
}

// obviousPrefix is the part of a path that a reader does not need.
var obviousPrefix = regexp.MustCompile(`^(?:metadata\.(labels|annotations)|spec\.(?:jobTemplate\.spec\.)?template\.spec\.(containers|initContainers|volumes))\b`)

func fieldLine(field summary.Field) summaryLine {
	path, value := obviousPrefix.ReplaceAllString(field.Path, "$1$2"), cmp.Or(field.Note, field.New, field.Old)
	switch {
	case field.Op == "":
		return summaryLine{color: yellow, text: "    " + field.Note}
	case field.Op == summary.Added:
		return summaryLine{text: "    + " + path + ": " + value}
	case field.Op == summary.Removed:
		return summaryLine{text: "    - " + path + ": " + value}
	case field.Note == "":
		value = field.Old + " → " + field.New
	}
	return summaryLine{text: "    ~ " + path + ": " + value}
}

// objects returns the heading that names a group's objects. It may have several lines.
func (l sectionLayout) objects(objects []*resources.Object) string {
	if len(objects) == 1 {
		return l.name(objects[0])
	}
	limit := namedOtherwise
	if l.effect != summary.Changes {
		limit = namedIfItHurts
	}
	parts := lists.Map(objects, l.name)
	// What is deleted is always named.
	if len(objects) > limit && l.effect != summary.Deletes && l.effect != summary.Replaces {
		parts = countByKind(objects)
	}
	if len(parts) == 1 {
		return fmt.Sprintf("%d %s objects", len(objects), kindName(objects[0]))
	}
	text, width := fmt.Sprintf("%d objects: %s", len(objects), parts[0]), len(parts[0])
	for _, part := range parts[1:] {
		if width += len(part); width > namesWidth {
			text, width = text+",\n"+part, len(part)
		} else {
			text += ", " + part
		}
	}
	return text
}

func countByKind(objects []*resources.Object) []string {
	kinds := lists.GroupBy(lists.Map(objects, kindName), func(kind string) string { return kind })
	slices.SortFunc(kinds, func(a, b []string) int { return cmp.Or(len(b)-len(a), strings.Compare(a[0], b[0])) })
	return lists.Map(kinds, func(same []string) string { return fmt.Sprintf("%d %s", len(same), same[0]) })
}

func (l sectionLayout) name(o *resources.Object) string {
	name := kindName(o) + "/" + o.GetName()
	if namespace := o.GetNamespace(); namespace != "" && namespace != l.home {
		name += " (namespace: " + namespace + ")"
	}
	return escape.Line(name)
}

func kindName(o *resources.Object) string {
	if manifest.Kind(o) == manifest.CRD {
		return "crd"
	}
	return escape.Line(strings.ToLower(o.GetKind()))
}
