// Package appset plans and applies a set of apps on clusters: in the order of their needs and of the clusters' waves,
// with shared reads, and with objects and histories handed over between apps.
//
// A [Set] makes one [Plan] for all its apps. A [Group] plans each app when its turn has come, and [Of] makes a
// Plan of one app's. As in package app, planning never writes, and Apply prints nothing.
package appset

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// Set is the apps of one environment of a project, on its clusters. It makes one plan at a time.
type Set struct {
	// Name and Environment mark the deployed apps. A deploy deletes a marked app that the set no longer has.
	Name, Environment string
	// Instance, unless it is empty, marks them too. Each instance is an environment of its own.
	Instance string
	// Clusters are those to work on, in the order of their waves.
	Clusters []*Cluster
	// Elsewhere are the apps of the environment's other clusters, as NAMESPACE/NAME. They never count as having left.
	Elsewhere []string
	// Narrowed limits the work to each cluster's Apps. A deploy then deletes no app.
	Narrowed bool
	// Warn may be nil. It is never called concurrently.
	Warn func(string)

	warning sync.Mutex
}

// Cluster is a cluster of the environment.
type Cluster struct {
	// Context names it in plans and errors.
	Context string
	Wave    int
	// Conn may be nil for Render.
	Conn *connection.Connection
	// UID, unless it is empty, is the one that its kube-system Namespace must have. UIDSource tells who says so.
	UID, UIDSource string
	// All are its apps, and Apps the chosen ones.
	All  []*App
	Apps []app.Ref

	// id is the UID of its kube-system Namespace, or its address where the user
	// may not read that. Two contexts can lead to one cluster.
	id string
	// members are the ids of the apps there that have the project's labels, once leftApps has listed them.
	members sets.Set[string]
}

// App is one app of a set, as it is on one cluster.
type App struct {
	Ref app.Ref
	// Needs are all the apps of the cluster that it depends on, directly or not, as NAMESPACE/NAME.
	Needs []string
	// Input returns what it deploys. earlier are the objects that the apps it needs will write.
	Input func(earlier []*resources.Object) app.Input
	// Preload, unless it is nil, does the part of Input that needs no cluster, such as downloads and decrypting.
	Preload func(context.Context)
	// Chart says where its chart is, for an export. It is nil for an app without one.
	Chart source.HelmExporter
	// Options, unless it is nil, adds the app's own options to those of a run.
	Options  func(app.PlanOptions) app.PlanOptions
	Settings Settings
}

func (s *Set) chosen(c *Cluster) []*App {
	return slices.DeleteFunc(slices.Clone(c.All), func(a *App) bool { return s.Narrowed && !slices.Contains(c.Apps, a.Ref) })
}

func (s *Set) place() record.Membership {
	return record.Membership{Project: s.Name, Environment: s.Environment, Instance: s.Instance}
}

func (s *Set) warn(text string) {
	s.warning.Lock()
	defer s.warning.Unlock()
	if s.Warn != nil {
		s.Warn(text)
	}
}

func stateNamespace(ref app.Ref) string { return cmp.Or(ref.StateNamespace, ref.Namespace, "default") }

// idOf tells an app from all others on its cluster.
func idOf(ref app.Ref) string { return stateNamespace(ref) + "/" + ref.Name }
