// Package inuse finds the objects that a deploy would prune although something of the app still needs them.
package inuse

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// Finder describes an app as it will be when its prunes start.
type Finder struct {
	Client *cluster.Client
	// Leaving are the live objects that would be pruned.
	Leaving []*resources.Object
	// Staying are the app's other objects, as the deploy leaves them.
	Staying []*resources.Object
	// Lagging are the live objects among those that are not known to run only their new template by then.
	Lagging []*resources.Object
}

// Reasons says for each object that has to stay why, as in "job/backup-1 needs it".
type Reasons map[resources.Key]string

// neededKinds are the kinds that a pod can name.
var neededKinds = sets.New("ConfigMap", "Secret", "PersistentVolumeClaim", "ServiceAccount", "PriorityClass", "RuntimeClass")

// Find returns those of the leaving objects that are needed.
func (f Finder) Find(ctx context.Context) (Reasons, error) {
	s := search{lists.Index(f.Leaving, (*resources.Object).Key), Reasons{}}
	// Kubernetes makes a namespace's default ServiceAccount again.
	maps.DeleteFunc(s.leaving, func(key resources.Key, _ *resources.Object) bool { return manifest.MadeWithNamespace(key) })
	found, err := f.listChildren(ctx)
	if err != nil {
		return nil, err
	}
	for _, list := range found {
		for _, child := range list.running() {
			// Removing an optional object is how its settings are turned off, but a Job must end as it began.
			s.keepNamedBy(child, manifest.Kind(child) == manifest.Job)
		}
		if owner := list.unknown(); owner != nil {
			s.keepAllBeside(owner, fmt.Sprintf("%s may need it, and you may not list its %ss", brief(owner), list.query.Kind.Kind))
		}
	}
	// This comes before the manifests, so that only old pods delay a revocation.
	s.keepBindings(f.Leaving)
	for _, o := range f.Staying {
		if !finished(o) {
			s.keepNamedBy(o, false)
		}
	}
	return s.reasons, nil
}

type search struct {
	leaving map[resources.Key]*resources.Object
	reasons Reasons
}

// keep keeps an object if it is leaving, and with it what it names in turn.
func (s search) keep(key resources.Key, why string) {
	if o := s.leaving[key]; o != nil && s.reasons[key] == "" {
		s.reasons[key] = why
		s.keepNamedBy(o, false)
	}
}

func (s search) keepNamedBy(user *resources.Object, withOptional bool) {
	for key := range manifest.Named(user, withOptional) {
		// Taking a role away must work while a binding to it stays.
		if key.Group != manifest.RBACGroup || s.reasons[user.Key()] != "" {
			s.keep(key, brief(user)+" needs it")
		}
	}
}

// keepAllBeside keeps whatever the pods of a workload could name.
func (s search) keepAllBeside(workload *resources.Object, why string) {
	for key := range s.leaving {
		if mayNeed(workload.GetNamespace(), key) {
			s.keep(key, why)
		}
	}
}

func mayNeed(namespace string, key resources.Key) bool {
	return neededKinds.Has(key.Kind) && (key.Namespace == namespace || key.Namespace == "")
}

// keepBindings keeps the role bindings all of whose subjects are ServiceAccounts that are kept.
func (s search) keepBindings(leaving []*resources.Object) {
	goes := func(subject resources.Key) bool { return s.reasons[subject] == "" }
	for _, o := range leaving {
		if subjects := manifest.Subjects(o); len(subjects) > 0 && !slices.ContainsFunc(subjects, goes) {
			s.keep(o.Key(), "its ServiceAccount stays")
		}
	}
}
