package record

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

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
	// Instance is empty in an environment that has none.
	Instance string
}

// SamePlace reports whether both name the same environment of the same project.
func (m Membership) SamePlace(other Membership) bool {
	return m.Project == other.Project && m.Environment == other.Environment && m.Instance == other.Instance
}

// Check refuses to treat an app of one project or environment as another's, unless adoptFrom consents to the move.
func (m Membership) Check(wanted Membership, adoptFrom []string) error {
	consent, where := "project:"+m.Project+"/"+m.Environment, "the environment "+m.Environment
	if m.Instance != "" {
		consent, where = consent+"/"+m.Instance, "the instance "+m.Instance+" of "+where
	}
	if m.Project == "" || m.SamePlace(wanted) || slices.Contains(adoptFrom, consent) {
		return nil
	}
	return refusal.Errorf(refusal.Ownership, "The app belongs to %s of the project %s.\nTo move it here, deploy with %s %s.",
		where, m.Project, option.AdoptFrom, consent)
}

// Labels mark what belongs to the place.
func (m Membership) Labels() labels.Set {
	set := labels.Set{names.ProjectLabel: m.Project, names.EnvironmentLabel: m.Environment}
	if m.Instance != "" {
		set[names.InstanceLabel] = m.Instance
	}
	return set
}

// Selector finds what has the place's Labels, and belongs to no other instance.
func (m Membership) Selector() string {
	if m.Instance == "" {
		return m.Labels().String() + ",!" + names.InstanceLabel
	}
	return m.Labels().String()
}

// Equal also compares the needs.
func (m Membership) Equal(other Membership) bool {
	return m.SamePlace(other) && slices.Equal(m.Needs, other.Needs)
}

func decodeMembership(configMap *resources.Object) Membership {
	return Membership{
		manifest.Label(configMap, names.ProjectLabel), manifest.Label(configMap, names.EnvironmentLabel),
		strings.Fields(manifest.Annotation(configMap, needsAnnotation)), manifest.Label(configMap, names.InstanceLabel),
	}
}

// encode uses labels, so that a project finds its apps with one list.
func (m Membership) encode(configMap *resources.Object) {
	if m.Project == "" {
		return
	}
	labels := manifest.EnsureMap(configMap.Object, "metadata", "labels")
	delete(labels, names.InstanceLabel)
	for key, value := range m.Labels() {
		labels[key] = value
	}
	manifest.SetAnnotation(configMap, needsAnnotation, strings.Join(m.Needs, " "))
}
