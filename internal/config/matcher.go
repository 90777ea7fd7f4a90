package config

import (
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// subject is an object with its key and apiVersion read once, since many matchers need them.
type subject struct {
	resources.Key
	apiVersion string
	content    map[string]any
}

func subjectOf(o *resources.Object) subject {
	return subject{Key: o.Key(), apiVersion: o.GetAPIVersion(), content: o.Object}
}

// matchers matches an object if any of its entries does.
type matchers []matcher

// matcher has exactly one field set.
type matcher struct {
	All               *struct{}          `json:"allMatcher,omitempty"`
	Any               *matcherList       `json:"anyMatcher,omitempty"`
	And               *matcherList       `json:"andMatcher,omitempty"`
	Not               *negation          `json:"notMatcher,omitempty"`
	GroupKind         *groupKind         `json:"apiGroupKindMatcher,omitempty"`
	VersionKind       *versionKind       `json:"apiVersionKindMatcher,omitempty"`
	KindNamespaceName *kindNamespaceName `json:"kindNamespaceNameMatcher,omitempty"`
	HasAnnotation     *annotationKeys    `json:"hasAnnotationMatcher,omitempty"`
	HasNamespace      *namespaceNames    `json:"hasNamespaceMatcher,omitempty"`
	EmptyField        *emptyField        `json:"emptyFieldMatcher,omitempty"`
	CustomResource    *struct{}          `json:"customResourceMatcher,omitempty"`
}

type (
	matcherList struct {
		Matchers matchers `json:"matchers"`
	}
	negation struct {
		Matcher *matcher `json:"matcher"`
	}
	groupKind struct {
		APIGroup string `json:"apiGroup"`
		Kind     string `json:"kind"`
	}
	versionKind struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
	}
	kindNamespaceName struct {
		Kind      string `json:"kind"`
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	}
	annotationKeys struct {
		Keys []string `json:"keys"`
	}
	namespaceNames struct {
		Names []string `json:"names,omitempty"`
	}
	emptyField struct {
		Path path `json:"path"`
	}
)

func (m *matcher) check(at place) {
	if countSet(*m) != 1 {
		at.errorf("must name exactly one matcher, as in {allMatcher: {}}")
	}
}

func (n *negation) check(at place) {
	if n.Matcher == nil {
		at.errorf("needs a matcher")
	}
}

func (e *emptyField) check(at place) {
	e.Path.require(at)
	e.Path.forbidRegex(at)
}

func (list matchers) match(s *subject) bool {
	for i := range list {
		if list[i].match(s) {
			return true
		}
	}
	return false
}

func (list matchers) matchAll(s *subject) bool {
	for i := range list {
		if !list[i].match(s) {
			return false
		}
	}
	return true
}

func (m *matcher) match(s *subject) bool {
	switch {
	case m.GroupKind != nil:
		return *m.GroupKind == groupKind{s.Group, s.Kind}
	case m.VersionKind != nil:
		return *m.VersionKind == versionKind{s.apiVersion, s.Kind}
	case m.KindNamespaceName != nil:
		return *m.KindNamespaceName == kindNamespaceName{s.Kind, s.Namespace, s.Name}
	case m.Any != nil:
		return m.Any.Matchers.match(s)
	case m.And != nil:
		return m.And.Matchers.matchAll(s)
	case m.Not != nil:
		return !m.Not.Matcher.match(s)
	case m.HasAnnotation != nil:
		return m.HasAnnotation.match(s)
	case m.HasNamespace != nil:
		return s.Namespace != "" && (len(m.HasNamespace.Names) == 0 || slices.Contains(m.HasNamespace.Names, s.Namespace))
	case m.EmptyField != nil:
		return m.EmptyField.match(s)
	case m.CustomResource != nil:
		return IsCustomGroup(s.Group)
	default:
		return m.All != nil
	}
}

func (a *annotationKeys) match(s *subject) bool {
	annotations := manifest.Map(s.content, "metadata", "annotations")
	return !slices.ContainsFunc(a.Keys, func(key string) bool {
		_, found := annotations[key]
		return !found
	})
}

func (e *emptyField) match(s *subject) bool {
	empty := true
	e.Path.each(s.content, func(value any) { empty = empty && !fields.IsScalar(value) && fields.IsEmpty(value) })
	return empty
}

// IsCustomGroup reports whether an API group's objects count as custom resources.
// The list is kapp's, so that its Configs match the same objects; manifest.BuiltIn
// tells what Kubernetes really serves.
func IsCustomGroup(group string) bool {
	switch group {
	case "", "apps", "autoscaling", "batch", "extensions", "policy":
		return false
	}
	name, official := strings.CutSuffix(group, ".k8s.io")
	switch name {
	case "admissionregistration", "apiextensions", "apiregistration", "authentication", "authorization",
		"certificates", "coordination", "discovery", "events", "flowcontrol.apiserver", "internal.apiserver",
		"metrics", "migration", "networking", "node", "rbac.authorization", "scheduling", "storage":
		return !official
	}
	return true
}
