package render

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/memo"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// liveObjects reads the cluster for all renders of one deploy, each object or list once.
type liveObjects struct {
	target source.Target
	read   *memo.Map[cluster.Ref, []*resources.Object]
	// managers holds the managedFields of each object that was read, which templates do not see.
	managers *sync.Map

	mu sync.Mutex
	// shown holds the Secrets that templates have got. With otherSecrets they get other values for them.
	shown        []*resources.Object
	otherSecrets bool
}

// find returns the object that ref names, or all of its kind if it has no name. Its first results are those of [chartstate.Locate].
func (l *liveObjects) find(ctx context.Context, ref cluster.Ref) (_ cluster.Ref, served bool, found []*resources.Object, err error) {
	if ref, served, err = chartstate.Locate(ctx, l.target.Cluster, ref); served {
		found, err = l.read.Get(ref, func() ([]*resources.Object, error) {
			objects, err := chartstate.LookUp(ctx, l.target.Cluster, ref)
			for _, o := range objects {
				l.managers.Store(o, o.GetManagedFields())
				delete(manifest.Map(o.Object, "metadata"), "managedFields")
			}
			return objects, err
		})
	}
	return ref, served, found, err
}

// readAhead reads all at once what the templates will most likely ask for one by one. They get any error then.
func (l *liveObjects) readAhead(ctx context.Context, queries []chartstate.Query) {
	_ = cluster.Each(queries, func(_ int, q chartstate.Query) error {
		_, _, _, err := l.find(ctx, cluster.Ref{Kind: schema.FromAPIVersionAndKind(q.APIVersion, q.Kind), Namespace: q.Namespace, Name: q.Name})
		return err
	})
}

// refIn names the object of a rendered manifest, which may leave its namespace out.
func refIn(namespace string, o *resources.Object) cluster.Ref {
	return cluster.Ref{Kind: o.GroupVersionKind(), Namespace: cmp.Or(o.GetNamespace(), namespace), Name: o.GetName()}
}

// of returns the live object of a manifest, or nil.
func (l *liveObjects) of(ctx context.Context, o *resources.Object) (*resources.Object, error) {
	if o.GetName() == "" {
		return nil, nil
	}
	_, _, found, err := l.find(ctx, refIn(l.target.Namespace, o))
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// lookupAnswers serves the lookup function during one render.
type lookupAnswers struct {
	live *liveObjects
	// replayed is how the last revision saw its own objects.
	replayed map[string]chartstate.Lookup
	// given holds the answer to each lookup.
	given map[cluster.Ref][]*resources.Object
}

func (l *liveObjects) answers(replayed map[string]chartstate.Lookup) *lookupAnswers {
	return &lookupAnswers{live: l, replayed: replayed, given: map[cluster.Ref][]*resources.Object{}}
}

func (a *lookupAnswers) lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
	ref, served, live, err := a.live.find(ctx, cluster.Ref{Kind: schema.FromAPIVersionAndKind(apiVersion, kind), Namespace: namespace, Name: name})
	if err != nil {
		return nil, err
	}
	if a.live.target.Foresee != nil {
		live = a.live.target.Foresee(ref, live)
	}
	if !served {
		return map[string]any{}, nil
	}
	found := a.replay(ref, live)
	a.given[ref] = found
	items := make([]any, len(found))
	for i, o := range found {
		if items[i], err = a.live.forTemplate(o); err != nil {
			return nil, err
		}
	}
	switch {
	case name == "":
		return map[string]any{"apiVersion": apiVersion, "kind": kind + "List", "metadata": map[string]any{}, "items": items}, nil
	case len(items) == 0:
		return map[string]any{}, nil
	}
	return items[0].(map[string]any), nil
}

// repeat makes the lookups of another render, and reports whether all get the same answers.
func (a *lookupAnswers) repeat(ctx context.Context, queries []chartstate.Query) bool {
	return !slices.ContainsFunc(queries, func(q chartstate.Query) bool {
		found, err := a.lookup(ctx, q.APIVersion, q.Kind, q.Namespace, q.Name)
		return err != nil || digest.Of(found) != q.Digest
	})
}

// replay undoes what the last deploy itself did to the objects that were
// found. One that was deleted since is answered as before too, so that the
// deploy brings it back as it was.
func (a *lookupAnswers) replay(ref cluster.Ref, live []*resources.Object) []*resources.Object {
	if then := a.replayed[lookupKey(ref)]; len(live) == 0 && then.Answer != nil {
		return []*resources.Object{resources.New(then.Answer)}
	}
	var found []*resources.Object
	for _, o := range live {
		switch then, known := a.replayed[lookupKey(cluster.RefTo(o))]; {
		case !known || changedSince(then, o):
			found = append(found, o)
		case then.Answer != nil:
			found = append(found, resources.New(then.Answer))
		}
	}
	return found
}

// record returns what the lookups said of the given manifests' objects.
func (a *lookupAnswers) record(ctx context.Context, manifests []*resources.Object) map[string]chartstate.Lookup {
	lookups := map[string]chartstate.Lookup{}
	for _, o := range manifests {
		// No lookup can have found a kind that cannot be located.
		own, _, _ := chartstate.Locate(ctx, a.live.target.Cluster, refIn(a.live.target.Namespace, o))
		for _, asked := range []cluster.Ref{own, {Kind: own.Kind, Namespace: own.Namespace}, {Kind: own.Kind}} {
			found, wasAsked := a.given[asked]
			if !wasAsked {
				continue
			}
			lookup := chartstate.Lookup{Manifest: runtime.DeepCopyJSON(o.Object)}
			if i := slices.IndexFunc(found, func(item *resources.Object) bool { return cluster.RefTo(item) == own }); i >= 0 {
				lookup.Answer = found[i].Object
			}
			lookups[lookupKey(own)] = lookup
		}
	}
	return lookups
}

func lookupKey(ref cluster.Ref) string {
	return fmt.Sprintf("%s/%s/%s/%s", ref.Namespace, ref.Kind.GroupVersion(), ref.Kind.Kind, ref.Name)
}

// changedSince reports whether someone else has changed an object since the
// deploy: a rendered field differs, or a key of its data or metadata is new.
// Other fields count only if the templates use them, which seesOthersChanges finds out.
func changedSince(then chartstate.Lookup, live *resources.Object) bool {
	rendered := withStringDataEncoded(then.Manifest)
	if !contains(live.Object, rendered) {
		return true
	}
	for _, path := range [][]string{{"data"}, {"binaryData"}, {"metadata", "labels"}, {"metadata", "annotations"}} {
		for key, value := range manifest.Map(live.Object, path...) {
			_, isRendered := manifest.Map(rendered, path...)[key]
			if !isRendered && !isBookkeeping(key) && !reflect.DeepEqual(value, manifest.Map(then.Answer, path...)[key]) {
				return true
			}
		}
	}
	return false
}

func isBookkeeping(key string) bool {
	prefix, _, _ := strings.Cut(key, "/")
	return slices.Contains([]string{"kapp.k14s.io", "deployer", "meta.helm.sh"}, prefix) || key == "app.kubernetes.io/managed-by" || key == names.Revision
}

// withStringDataEncoded returns a Secret as the API server stores it.
func withStringDataEncoded(content map[string]any) map[string]any {
	content = runtime.DeepCopyJSON(content)
	for key, value := range manifest.Map(content, "stringData") {
		text, _ := value.(string)
		manifest.EnsureMap(content, "data")[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	delete(content, "stringData")
	return content
}

// contains reports whether whole has every field of part. The server drops empty ones.
func contains(whole, part any) bool {
	switch part := part.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := whole.(map[string]any)
		for key, value := range part {
			if !contains(fields[key], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := whole.([]any)
		return slices.EqualFunc(items, part, contains)
	}
	return whole == part || whole == nil && reflect.ValueOf(part).IsZero()
}
