package diff

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// upcoming is what a deploy changes first and that decides how the server judges its other
// objects: CRDs, Namespaces, webhooks and policies. A dry run sees none of those changes, so its
// refusal may be wrong. The zero value is empty.
type upcoming struct {
	// crds are the input's definitions.
	crds    map[schema.GroupKind]*resources.Object
	changed sets.Set[schema.GroupKind]
	// absent holds what does not exist until the deploy makes it: a Namespace,
	// every object of a kind, or one object whose name is still taken.
	absent sets.Set[resources.Key]
	// phrases are the words with which a refusal would name an object that is about
	// to change, by the namespace that the object affects, or "" for all.
	phrases map[string][]string
	// backends are the words with which a failed call names a webhook that the deploy may repair.
	backends []string
	// aggregated are the API versions that the deploy's own APIServices serve.
	aggregated []schema.GroupVersion
	// freed are the node ports and addresses that other Services give up first.
	freed sets.Set[string]
}

// newUpcoming starts from a deploy's input, with nothing changing yet.
func newUpcoming(input []*resources.Object) upcoming {
	u := upcoming{
		crds: map[schema.GroupKind]*resources.Object{}, changed: sets.New[schema.GroupKind](),
		absent: sets.New[resources.Key](), phrases: map[string][]string{}, freed: sets.New[string](),
	}
	for _, o := range input {
		switch manifest.Kind(o) {
		case manifest.CRD:
			u.crds[manifest.DefinedKind(o)] = o
			u.backends = append(u.backends, "conversion webhook for "+manifest.DefinedKind(o).Group+"/")
		case manifest.APIService:
			u.aggregated = append(u.aggregated, manifest.AggregatedVersion(o))
		case manifest.Service:
			u.backends = append(u.backends, "//"+o.GetName()+"."+o.GetNamespace()+".svc")
		}
		if o.Object["webhooks"] != nil {
			u.backends = append(u.backends, phrasesOf(o)...)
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

// noteChange notes that the deploy changes an object.
func (u *upcoming) noteChange(o *resources.Object) {
	if manifest.Kind(o) == manifest.CRD {
		u.changed.Insert(manifest.DefinedKind(o))
	}
	scope := o.GetNamespace()
	if manifest.Kind(o) == manifest.Namespace {
		scope = o.GetName()
	}
	u.phrases[scope] = append(u.phrases[scope], phrasesOf(o)...)
}

// phrasesOf returns the words with which the server would name an object as the cause of a refusal.
func phrasesOf(o *resources.Object) (phrases []string) {
	if phrase := refusalPhrases[o.GetKind()]; phrase != "" {
		phrases = append(phrases, strings.ReplaceAll(phrase, "NAME", o.GetName()))
	}
	for _, webhook := range manifest.Maps(o.Object, "webhooks") {
		phrases = append(phrases, fmt.Sprintf("webhook %q", manifest.String(webhook, "name")))
	}
	return phrases
}

// lacksNamespace reports whether the object's namespace is yet to be made.
func (u *upcoming) lacksNamespace(o *resources.Object) bool {
	return u.absent.Has(manifest.NamespaceKey(o.GetNamespace()))
}

// lacksKindOrName reports whether the object's kind or name is not available yet.
func (u *upcoming) lacksKindOrName(o *resources.Object) bool {
	return u.absent.HasAny(manifest.KindKey(manifest.Kind(o)), o.Key())
}

// redefines reports whether the deploy creates or changes the CRD of a kind.
func (u *upcoming) redefines(kind schema.GroupKind) bool { return u.changed.Has(kind) }

// explains reports whether an earlier change of the deploy may lift a dry run's failure.
func (u *upcoming) explains(o *resources.Object, err error) bool {
	return err != nil && (u.changesSchema(o, err) || u.changesCause(o, err) || u.repairsServer(o, err) || u.freesAllocation(o, err))
}

// changesSchema holds for any failure of an object whose CRD changes, but for one that another writer caused.
func (u *upcoming) changesSchema(o *resources.Object, err error) bool {
	return u.redefines(manifest.Kind(o)) && !cluster.IsFieldConflict(err) && !cluster.IsStale(err)
}

// changesCause reports whether the refusal names an object that is about to change, such as a quota or a policy.
func (u *upcoming) changesCause(o *resources.Object, err error) bool {
	return mentionsAny(err, u.phrases[""]...) || mentionsAny(err, u.phrases[o.GetNamespace()]...)
}

// repairsServer reports whether a webhook or an aggregated API is down, and is one of the deploy's own.
func (u *upcoming) repairsServer(o *resources.Object, err error) bool {
	if cluster.IsWebhookDown(err) && mentionsAny(err, u.backends...) {
		return true
	}
	return cluster.IsExtensionDown(manifest.Kind(o), err) && slices.Contains(u.aggregated, o.GroupVersionKind().GroupVersion())
}

// freesAllocation reports whether a Service is refused a node port or an address that another gives up first.
func (u *upcoming) freesAllocation(o *resources.Object, err error) bool {
	return mentionsAny(err, "is already allocated") && u.freed.HasAny(manifest.Allocations(o).UnsortedList()...)
}

func mentionsAny(err error, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}
