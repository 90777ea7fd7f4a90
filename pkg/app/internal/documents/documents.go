// Package documents spares a large input the parsing of YAML. A revision records the document that each of its
// manifests came from, and a document that has not changed since is replaced by that manifest.
package documents

import (
	"context"
	"reflect"
	"slices"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// minBytes is the size of input from which parsing takes longer than a request for the revision.
const minBytes = 128 << 10

// Index knows which document each manifest of one input came from. The zero value knows of none.
type Index struct {
	documents map[*resources.Object]history.Document
	// reused holds the manifests that came from the revision with this number.
	reused   []*resources.Object
	revision int
}

// Load is [resources.Load] with an Index. last is called only for a large input, and returns the revision to take
// manifests from.
func Load(ctx context.Context, paths []string, options resources.LoadOptions, last func() history.Revision) ([]*resources.Object, Index, error) {
	var x Index
	options.Known = func(texts [][]byte) []*resources.Object {
		if size(texts) < minBytes {
			return nil
		}
		return x.reuse(texts, last())
	}
	objects, err := resources.Load(ctx, paths, options)
	x.record(objects)
	return objects, x, err
}

func size(texts [][]byte) (bytes int) {
	for _, text := range texts {
		bytes += len(text)
	}
	return bytes
}

func digestOf(text []byte) string { return digest.Of(digest.Program(), text) }

// reusable reports whether a stored manifest can stand for its document, which holds if it was only cleaned and put into
// its namespace. A generated name must be made anew, a hook may be stored despite a mistake, an unowned object has its
// references rewritten in place, and a Config decides what is written to other objects.
func reusable(o *resources.Object) bool {
	return o.GetGenerateName() == "" && !hooks.Is(o) && !manifest.Unowned(o) && !config.Holds(o)
}

// reuse returns, for each text, the revision's manifest with the namespace that the text gives it, or nil.
func (x *Index) reuse(texts [][]byte, revision history.Revision) []*resources.Object {
	positions := make(map[string]int, len(revision.Documents))
	for i, document := range revision.Documents {
		positions[document.Digest] = i
	}
	x.documents, x.revision = make(map[*resources.Object]history.Document, len(texts)), revision.Number
	known := make([]*resources.Object, len(texts))
	for i := 0; i < len(texts) && len(positions) > 0; i++ {
		if position, found := positions[digestOf(texts[i])]; found && reusable(revision.Objects[position]) {
			o, document := revision.Objects[position], revision.Documents[position]
			o.SetNamespace(document.Namespace)
			known[i], x.documents[o], x.reused = o, document, append(x.reused, o)
			delete(positions, document.Digest) // a repeated document needs an object of its own
		}
	}
	return known
}

// record notes the documents of the objects that were parsed, if the input is large.
func (x *Index) record(objects []*resources.Object) {
	if x.documents == nil {
		return
	}
	for _, o := range objects {
		if _, reused := x.documents[o]; !reused && o.Source.Document() != nil && reusable(o) {
			x.documents[o] = history.Document{Digest: digestOf(o.Source.Document()), Namespace: o.GetNamespace()}
		}
	}
}

// Of returns what a revision of these manifests records, or nil for a small input.
func (x *Index) Of(manifests []*resources.Object) []history.Document {
	if len(x.documents) == 0 {
		return nil
	}
	documents := make([]history.Document, len(manifests))
	for i, o := range manifests {
		documents[i] = x.documents[o]
	}
	return documents
}

// Check parses the documents of the reused manifests that have a change, and all of them if a step deletes.
// Otherwise whoever may edit a revision's Secret could have the next deploy write or prune any object.
func (x *Index) Check(steps []*clusterapply.Step) error {
	changed, deletes := map[resources.Source]bool{}, false
	for _, step := range steps {
		deletes = deletes || step.Op == diff.Delete
		if step.Op != diff.Noop && step.Desired != nil {
			changed[step.Desired.Source] = true
		}
	}
	due := slices.DeleteFunc(slices.Clone(x.reused), func(o *resources.Object) bool { return !deletes && !changed[o.Source] })
	return cluster.First(cluster.Each(due, func(_ int, o *resources.Object) error {
		if x.matchesDocument(o) {
			return nil
		}
		return o.Errorf("revision %d holds something else for this document, so its Secret has been edited: delete that Secret", x.revision)
	}))
}

// matchesDocument compares a manifest, which has been cleaned and put into its namespace, with its text.
func (x *Index) matchesDocument(o *resources.Object) bool {
	parsed, err := resources.Parse(o.Source.File, o.Source.Document())
	if err != nil || len(parsed) != 1 || diff.Normalize(parsed[0]) != nil || parsed[0].GetNamespace() != x.documents[o].Namespace {
		return false
	}
	parsed[0].SetNamespace(o.GetNamespace())
	return reflect.DeepEqual(parsed[0].Object, o.Object)
}
