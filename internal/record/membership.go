package record

import (
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

const needsAnnotation = "deployer/needs"

// Membership says which project deployed the app. It is zero for an app outside any project.
type Membership struct {
	Project, Environment string
	// Needs are apps, as NAMESPACE/NAME.
	Needs []string
}

// SamePlace reports whether both name the same environment of the same project.
func (m Membership) SamePlace(other Membership) bool {
	return m.Project == other.Project && m.Environment == other.Environment
}

// Check refuses to treat an app of one project or environment as another's, unless adoptFrom consents to the move.
func (m Membership) Check(wanted Membership, adoptFrom []string) error {
	consent := "project:" + m.Project + "/" + m.Environment
	if m.Project == "" || m.SamePlace(wanted) || slices.Contains(adoptFrom, consent) {
		return nil
	}
	return refusal.Errorf(refusal.Ownership, "The app belongs to the environment %s of the project %s.\nTo move it here, deploy with %s %s.",
		m.Environment, m.Project, option.AdoptFrom, consent)
}

// Equal also compares the needs.
func (m Membership) Equal(other Membership) bool {
	return m.SamePlace(other) && slices.Equal(m.Needs, other.Needs)
}

func decodeMembership(configMap *resources.Object) Membership {
	return Membership{
		manifest.Label(configMap, names.ProjectLabel), manifest.Label(configMap, names.EnvironmentLabel),
		strings.Fields(manifest.Annotation(configMap, needsAnnotation)),
	}
}

// encode uses labels, so that a project finds its apps with one list.
func (m Membership) encode(configMap *resources.Object) {
	if m.Project == "" {
		return
	}
	labels := manifest.EnsureMap(configMap.Object, "metadata", "labels")
	labels[names.ProjectLabel], labels[names.EnvironmentLabel] = m.Project, m.Environment
	manifest.SetAnnotation(configMap, needsAnnotation, strings.Join(m.Needs, " "))
}
