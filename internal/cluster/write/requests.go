// Package write holds the requests that make one change. Planning builds
// them, and only an apply sends them for real.
package write

import (
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// Requests create or update one object.
type Requests struct {
	// Body is sent as a server-side apply if Apply is set, and as a merge patch if Merge is. Otherwise it is a PUT if
	// it has a resourceVersion, or else a POST.
	Body         *resources.Object
	Apply, Merge bool
	Options      cluster.Write
	// New makes an apply fail if the object exists, as a POST does.
	New bool
	// Final means that planning the change again would not help if the write fails.
	Final bool
	// OrphanDependents makes the delete before a replacement leave the objects that the old one owns.
	OrphanDependents bool
	// Ownership is sent first.
	Ownership *Ownership
}

// Send makes the requests and returns the object as stored.
func (r *Requests) Send(ctx context.Context, client *cluster.Client) (*resources.Object, error) {
	body := r.Body
	if r.Apply && r.New {
		// No object has resourceVersion 1, so the apply gets a conflict if the object exists. The server ignores
		// the version if it does not.
		body = manifest.Shallow(body)
		body.SetResourceVersion("1")
	}
	if r.Ownership != nil {
		patched, err := r.Ownership.Send(ctx, client, r.Options.Manager)
		if err != nil {
			return nil, err
		}
		if body.GetResourceVersion() != "" {
			body = manifest.Shallow(body)
			body.SetResourceVersion(patched.GetResourceVersion())
		}
	}
	return r.send(ctx, client, body, r.Options)
}

// DryRun returns the object that the server would store for the body. It ignores Ownership, because one dry run cannot
// build on the result of another.
func (r *Requests) DryRun(ctx context.Context, client *cluster.Client) (*resources.Object, error) {
	options := r.Options
	options.DryRun, options.Warn = true, false
	return r.send(ctx, client, r.Body, options)
}

func (r *Requests) send(ctx context.Context, client *cluster.Client, body *resources.Object, options cluster.Write) (*resources.Object, error) {
	switch {
	case r.Apply:
		return client.Apply(ctx, body, options)
	case r.Merge:
		return client.Merge(ctx, cluster.RefTo(body), body.Object, options)
	case body.GetResourceVersion() != "":
		return client.Update(ctx, body, options)
	}
	return client.Create(ctx, body, options)
}

// ErrIgnored means that the server stored other entries than it was sent, as it does while it has an older schema.
var ErrIgnored = errors.New("the API server ignored the change of field ownership")

// Ownership is an edit of a live object's managedFields.
type Ownership struct {
	// Live is the version that the edit was worked out from.
	Live    *resources.Object
	Entries fields.Entries
	// Repairs are further JSON patch operations, for values that an apply cannot remove or replace cleanly.
	Repairs []cluster.Operation
}

// Send patches the entries in, on condition that the object has not changed.
func (o *Ownership) Send(ctx context.Context, client *cluster.Client, manager string) (*resources.Object, error) {
	entries, err := o.Entries.Encode()
	if err != nil {
		return nil, err
	}
	// If the object has changed, replacing the resourceVersion gives a plain 409. A "test" operation would give an opaque 422.
	patch := []cluster.Operation{
		{Op: "add", Path: "/metadata/managedFields", Value: entries},
		{Op: "replace", Path: "/metadata/resourceVersion", Value: o.Live.GetResourceVersion()},
	}
	patched, err := client.Patch(ctx, o.Live, append(patch, o.Repairs...), cluster.Write{Manager: manager})
	if err != nil {
		return nil, err
	}
	// The server answers 200 to entries that it ignores.
	stored, err := fields.Decode(patched)
	if err != nil {
		return nil, err
	}
	switch {
	case !ignored(o.Entries.Applied(manager), stored.Applied(manager), o.Live, patched):
		return patched, nil
	case len(o.Repairs) > 0:
		// The server drops all managedFields on a write to an object that does not fit its schema. The repairs have
		// made it fit, so send the entries again.
		return (&Ownership{Live: patched, Entries: o.Entries}).Send(ctx, client, manager)
	}
	return nil, ErrIgnored
}

// ignored reports whether the stored entry differs from the one that was sent
// in a field whose value stayed the same. A removal or a webhook explains the others.
func ignored(sent, stored *fieldpath.Set, before, after *resources.Object) bool {
	differing := sent.Difference(stored).Union(stored.Difference(sent))
	return slices.ContainsFunc(fields.Paths(differing), func(path fieldpath.Path) bool {
		return fields.Has(before.Object, path) && fields.Same(before.Object, after.Object, path)
	})
}
