package testcluster

import (
	"fmt"
	"slices"
	"strings"
)

// Request is an entry of the audit log.
type Request struct {
	// Verb is get, list, watch, create, update, patch, delete or deletecollection.
	Verb string
	URI  string
	// Resource is a plural such as "configmaps"; it is empty for discovery.
	Resource, Subresource string
	Namespace, Name       string
	Status                int
}

func (r Request) String() string {
	return fmt.Sprintf("%s %s (%d)", r.Verb, r.URI, r.Status)
}

// IsDryRun tells whether the request's URL asks for a dry run.
func (r Request) IsDryRun() bool {
	return strings.Contains(r.URI, "dryRun=")
}

// IsWrite tells whether the request tried to change the cluster, even in vain.
// Dry runs and access reviews store nothing.
func (r Request) IsWrite() bool {
	return slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Verb) &&
		!r.IsDryRun() && !strings.HasSuffix(r.Resource, "reviews")
}

// Requests are in the order in which the server answered them.
type Requests []Request

// Where returns the requests that keep accepts.
func (rs Requests) Where(keep func(Request) bool) Requests {
	return slices.DeleteFunc(slices.Clone(rs), func(r Request) bool { return !keep(r) })
}

// Writes returns the requests that tried to change the cluster.
func (rs Requests) Writes() Requests { return rs.Where(Request.IsWrite) }

// DryRuns returns the dry runs.
func (rs Requests) DryRuns() Requests { return rs.Where(Request.IsDryRun) }

// Verb returns the requests with a verb such as "list" or "watch".
func (rs Requests) Verb(verb string) Requests {
	return rs.Where(func(r Request) bool { return r.Verb == verb })
}

// To returns the requests to a resource such as "configmaps".
func (rs Requests) To(resource string) Requests {
	return rs.Where(func(r Request) bool { return r.Resource == resource })
}

// Named returns the requests for objects of a name.
func (rs Requests) Named(name string) Requests {
	return rs.Where(func(r Request) bool { return r.Name == name })
}
