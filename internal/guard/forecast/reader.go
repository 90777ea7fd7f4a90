package forecast

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/memo"
	"github.com/deployer/deployer/pkg/resources"
)

// Client is what a forecast uses of a *cluster.Client. Its creates are dry runs.
type Client interface {
	Get(context.Context, cluster.Ref) (*resources.Object, error)
	List(context.Context, cluster.Query) (cluster.List, error)
	Create(context.Context, *resources.Object, cluster.Write) (*resources.Object, error)
}

var (
	pods            = corev1.SchemeGroupVersion.WithKind("Pod")
	nodes           = corev1.SchemeGroupVersion.WithKind("Node")
	quotas          = corev1.SchemeGroupVersion.WithKind("ResourceQuota")
	limitRanges     = corev1.SchemeGroupVersion.WithKind("LimitRange")
	serviceAccounts = manifest.ServiceAccount.WithVersion("v1")
)

// Reader sends each of a forecast's requests once. The apps of one cluster can share it.
type Reader struct {
	client  Client
	objects memo.Map[cluster.Ref, *resources.Object]
	lists   memo.Map[cluster.Query, cluster.List]
	nodes   memo.Map[cluster.Query, []*corev1.Node]
	// dryRuns are by the digest of the pod.
	dryRuns memo.Map[[sha256.Size]byte, answer]
	// noDryRuns holds the namespaces in which a pod could not be tried.
	noDryRuns sync.Map

	mu sync.Mutex
	// skipped holds what could not be done, by the reason.
	skipped map[string]sets.Set[string]
}

// NewReader sends no request.
func NewReader(client Client) *Reader {
	return &Reader{client: client, skipped: map[string]sets.Set[string]{}}
}

func (r *Reader) get(ctx context.Context, key resources.Key) (*resources.Object, error) {
	ref := cluster.Ref{Kind: key.GroupKind().WithVersion("v1"), Namespace: key.Namespace, Name: key.Name}
	return r.objects.Get(ref, func() (*resources.Object, error) { return r.client.Get(ctx, ref) })
}

func (r *Reader) tryList(ctx context.Context, query cluster.Query) (cluster.List, error) {
	return r.lists.Get(query, func() (cluster.List, error) { return r.client.List(ctx, query) })
}

// list is for a check that is skipped if the list fails.
func (r *Reader) list(ctx context.Context, query cluster.Query) (_ []*resources.Object, known bool) {
	list, err := r.tryList(ctx, query)
	if err != nil {
		r.skip("list "+query.Kind.Kind, err)
	}
	return list.Items, err == nil
}

func (r *Reader) skip(action string, err error) {
	why := "no permission"
	if !cluster.IsDenied(err) {
		why = err.Error()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.skipped[why] = r.skipped[why].Union(sets.New(action))
}

// Skipped says in one line which checks were left out since the last call, or nothing.
func (r *Reader) Skipped() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var parts []string
	said := sets.New[string]()
	for _, why := range slices.Sorted(maps.Keys(r.skipped)) {
		if actions := sets.List(r.skipped[why].Difference(said)); len(actions) > 0 {
			parts, said = append(parts, fmt.Sprintf("%s (%s)", strings.Join(actions, ", "), why)), said.Insert(actions...)
		}
	}
	if clear(r.skipped); len(parts) == 0 {
		return ""
	}
	return "the forecast skips the checks that need to " + strings.Join(parts, "; ")
}

// ReadAhead starts the requests for the manifests that are sure to start pods, so that they go side by side
// with the plan's dry runs, which may edit the manifests meanwhile. live holds the app's objects.
func (r *Reader) ReadAhead(ctx context.Context, manifests []*resources.Object, live map[resources.Key]*resources.Object) (wait func()) {
	var reading sync.WaitGroup
	var starting []*resources.Object
	namespaces := sets.New[string]()
	for _, o := range manifests {
		if !isWorkload(manifest.Kind(o)) || manifest.Unowned(o) || replicasOf(o) == 0 || live[o.Key()] != nil && hasImages(live[o.Key()], o) {
			continue
		}
		if starting = append(starting, o.Clone()); !namespaces.Has(o.GetNamespace()) {
			namespaces.Insert(o.GetNamespace())
			r.listAhead(ctx, &reading, o.GetNamespace())
		}
	}
	reading.Go(func() {
		_ = cluster.Each(starting, func(i int, o *resources.Object) error {
			r.tryPod(ctx, o)
			starting[i] = nil // a large app has thousands
			return nil
		})
	})
	return reading.Wait
}

// listAhead starts the lists that every pod of a namespace is checked against.
func (r *Reader) listAhead(ctx context.Context, reading *sync.WaitGroup, namespace string) {
	reading.Go(func() { _, _ = r.tryList(ctx, cluster.Query{Kind: quotas, Namespace: namespace}) })
	reading.Go(func() { _, _ = r.tryList(ctx, firstNodes) })
}

// hasImages reports whether a live workload runs each of a manifest's images. A webhook may have put a registry before one, or a digest after it.
func hasImages(live, desired *resources.Object) bool {
	running := manifest.Maps(manifest.PodSpec(live), "containers")
	for _, wanted := range manifest.Maps(manifest.PodSpec(desired), "containers") {
		if !slices.ContainsFunc(running, func(c map[string]any) bool {
			return strings.Contains(manifest.String(c, "image"), manifest.String(wanted, "image"))
		}) {
			return false
		}
	}
	return true
}
