package project

import (
	"io"

	"github.com/deployer/deployer/pkg/appset"
)

// These are the types of package appset that Load leads to, so that a program needs only one import.
type (
	// Project is one environment of a project file.
	Project = appset.Set
	// Cluster is a cluster of the environment.
	Cluster = appset.Cluster
	// Kubeconfig leads from contexts to clusters.
	Kubeconfig = appset.Kubeconfig
	// Plan is what an apply would do to every chosen app on every chosen cluster.
	Plan = appset.Plan
	// AppPlan is the plan of one app on one cluster.
	AppPlan = appset.AppPlan
	// ApplyOptions steer an apply.
	ApplyOptions = appset.ApplyOptions
	// Outcome is what became of one app.
	Outcome = appset.Outcome
	// Rendered is the manifests of one app on one cluster.
	Rendered = appset.Rendered
	// SavedPlan is a plan that was read back.
	SavedPlan = appset.SavedPlan
)

// ErrNotAProjectPlan is what LoadPlan returns for anything else, such as the plan of one app.
var ErrNotAProjectPlan = appset.ErrNotAProjectPlan

// LoadPlan reads what a plan's Save wrote.
func LoadPlan(r io.Reader) (*SavedPlan, error) { return appset.LoadPlan(r) }
