package planning

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// Upcoming is what a deploy changes that decides how the server judges other
// objects. A dry run sees none of it. A nil Upcoming is empty.
type Upcoming struct {
	crds    map[schema.GroupKind]*resources.Object
	changed map[schema.GroupKind]bool
	absent  map[resources.Key]bool
	// phrases are how a refusal names an object that is about to change, by the
	// namespace in which that holds sway, or "" for all.
	phrases map[string][]string
	// backends are how a failed webhook call names one of the app's own.
	backends []string
}

// NewUpcoming starts from a deploy's input, with nothing changing yet.
func NewUpcoming(input []*resources.Object) *Upcoming {
	u := &Upcoming{
		crds: map[schema.GroupKind]*resources.Object{}, changed: map[schema.GroupKind]bool{},
		absent: map[resources.Key]bool{}, phrases: map[string][]string{},
	}
	for _, o := range input {
		switch manifest.Kind(o) {
		case manifest.CRD:
			u.crds[manifest.DefinedKind(o)] = o
		case manifest.Service:
			u.backends = append(u.backends, "//"+o.GetName()+"."+o.GetNamespace()+".svc")
		}
	}
	return u
}

// refusalPhrases gives, for each kind that can make the server refuse another
// object, the words with which it then names the cause.
var refusalPhrases = map[string]string{
	"Namespace":                        "violates PodSecurity",
	"ServiceAccount":                   `serviceaccount "NAME" not found`,
	"PriorityClass":                    "no PriorityClass with name NAME was found",
	"RuntimeClass":                     `RuntimeClass "NAME" not found`,
	"StorageClass":                     "the storageclass that provisions the pvc must support resize",
	"Role":                             `rbac.authorization.k8s.io "NAME" not found`,
	"ClusterRole":                      `rbac.authorization.k8s.io "NAME" not found`,
	"ResourceQuota":                    "quota: NAME",
	"LimitRange":                       " usage per ",
	"ValidatingAdmissionPolicy":        "ValidatingAdmissionPolicy 'NAME'",
	"ValidatingAdmissionPolicyBinding": "with binding 'NAME'",
}

// Round orders the planning, since one object can change how the server judges others.
type Round int

// The rounds.
const (
	// Places are Namespaces and CRDs, which hold other objects.
	Places Round = iota
	// Gates can make the server refuse other objects.
	Gates
	Rest
)

// RoundOf returns the round in which an object is planned.
func RoundOf(o *resources.Object) Round {
	switch kind := manifest.Kind(o); {
	case kind == manifest.CRD, kind == manifest.Namespace:
		return Places
	case kind.Group == manifest.AdmissionGroup, refusalPhrases[kind.Kind] != "":
		return Gates
	}
	return Rest
}

// Changes notes that the deploy changes an object.
func (u *Upcoming) Changes(o *resources.Object) {
	if manifest.Kind(o) == manifest.CRD {
		u.changed[manifest.DefinedKind(o)] = true
	}
	scope := o.GetNamespace()
	if manifest.Kind(o) == manifest.Namespace {
		scope = o.GetName()
	}
	if phrase := refusalPhrases[o.GetKind()]; phrase != "" {
		u.phrases[scope] = append(u.phrases[scope], strings.ReplaceAll(phrase, "NAME", o.GetName()))
	}
	for _, webhook := range manifest.Maps(o.Object, "webhooks") {
		u.phrases[scope] = append(u.phrases[scope], fmt.Sprintf("webhook %q", manifest.String(webhook, "name")))
	}
}

// Lacks notes that something does not exist until the deploy makes it: a
// Namespace, every object of a kind, or one object whose name is still taken.
func (u *Upcoming) Lacks(key resources.Key) { u.absent[key] = true }

// NamespaceKey is the key of a Namespace.
func NamespaceKey(name string) resources.Key { return resources.Key{Kind: "Namespace", Name: name} }

// KindKey stands for every object of a kind.
func KindKey(kind schema.GroupKind) resources.Key {
	return resources.Key{Group: kind.Group, Kind: kind.Kind}
}

// LacksNamespace reports whether the object's namespace is yet to be made.
func (u *Upcoming) LacksNamespace(o *resources.Object) bool {
	return u != nil && u.absent[NamespaceKey(o.GetNamespace())]
}

// LacksPlace reports whether the object's kind or name is not available yet.
func (u *Upcoming) LacksPlace(o *resources.Object) bool {
	return u != nil && (u.absent[KindKey(manifest.Kind(o))] || u.absent[o.Key()])
}

// CRD returns the input's definition of a kind, or nil.
func (u *Upcoming) CRD(kind schema.GroupKind) *resources.Object {
	if u == nil {
		return nil
	}
	return u.crds[kind]
}

// Redefines reports whether the deploy creates or changes the CRD of a kind.
func (u *Upcoming) Redefines(kind schema.GroupKind) bool { return u != nil && u.changed[kind] }

// Explains reports whether an earlier change of the deploy may lift a dry run's failure.
func (u *Upcoming) Explains(o *resources.Object, err error) bool {
	if u == nil || err == nil {
		return false
	}
	mentions := func(phrase string) bool { return strings.Contains(err.Error(), phrase) }
	return u.Redefines(manifest.Kind(o)) && !cluster.IsFieldConflict(err) && !cluster.IsStale(err) ||
		slices.ContainsFunc(u.phrases[""], mentions) || slices.ContainsFunc(u.phrases[o.GetNamespace()], mentions) ||
		cluster.IsWebhookDown(err) && slices.ContainsFunc(u.backends, mentions)
}

// Done returns what is left once the earlier changes are made: the input's CRDs.
func (u *Upcoming) Done() *Upcoming {
	if u == nil {
		return nil
	}
	return &Upcoming{crds: u.crds}
}
