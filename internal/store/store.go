// Package store keeps an app's revisions and digests in Secrets.
package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	// The state must not carry the app's own label, or kapp would wait for it to be deleted.
	appLabel         = "deployer/app"
	recordAnnotation = "deployer/record"
)

// Store is the state of one app. Its writers must hold the app's lock.
type Store struct {
	client    *cluster.Client
	namespace string
	// key is the app's name, shortened if a label could not hold it.
	key string
}

// New returns the store of an app in a namespace.
func New(client *cluster.Client, namespace, app string) *Store {
	if len(app) > validation.LabelValueMaxLength {
		app = fmt.Sprintf("%s-%.8x", strings.TrimRight(app[:40], ".-"), sha256.Sum256([]byte(app)))
	}
	return &Store{client: client, namespace: namespace, key: app}
}

func (s *Store) name(what string) string { return "deployer." + s.key + "." + what }

// Digests is what the last deploy knew. It is only a cache.
type Digests struct {
	// Revision is that deploy's number, and Content fingerprints its desired
	// set. Content is empty if it failed.
	Revision int    `json:"revision"`
	Content  string `json:"content"`
	// Objects holds a digest by object key.
	Objects map[string]string `json:"objects"`
	// Record is what was kept beside them.
	Record string `json:"-"`
}

// Digests returns the stored digests; zero if they are missing or damaged.
func (s *Store) Digests(ctx context.Context) (Digests, error) {
	var digests Digests
	first, packed, err := s.load(ctx, s.name("digests"))
	if err == nil {
		digests.Record = manifest.Annotation(first, recordAnnotation)
		err = unpack(packed, &digests)
	}
	if errors.Is(err, history.ErrDamaged) {
		return Digests{}, nil
	} else if err != nil {
		return Digests{}, fmt.Errorf("reading the app's digests: %w", err)
	}
	return digests, nil
}

// SaveDigests replaces the digests. record is kept beside them for Record.
func (s *Store) SaveDigests(ctx context.Context, digests Digests, record string, replacing bool) error {
	return s.save(ctx, s.name("digests"), map[string]string{}, map[string]string{recordAnnotation: record}, digests, replacing)
}

// Record returns what the newest state holds for rebuilding a deleted app record, or nothing.
func (s *Store) Record(ctx context.Context) (string, error) {
	secrets, err := s.secrets(ctx, true)
	record, newest := "", -1
	for _, secret := range secrets {
		if number := revisionNumber(secret); number > newest {
			record, newest = manifest.Annotation(secret, recordAnnotation), number
		}
	}
	return record, err
}

// CopyTo copies the whole state to another app's store.
func (s *Store) CopyTo(ctx context.Context, to *Store) error {
	secrets, err := s.secrets(ctx, false)
	if err != nil {
		return err
	}
	return cluster.First(cluster.Each(secrets, func(_ int, secret *resources.Object) error {
		copied := to.secret(to.name(strings.TrimPrefix(secret.GetName(), s.name(""))))
		labels := secret.GetLabels()
		labels[appLabel] = to.key
		copied.SetLabels(labels)
		copied.SetAnnotations(secret.GetAnnotations())
		copied.Object["data"] = secret.Object["data"]
		return to.put(ctx, copied, false)
	}))
}

// Clear deletes the whole state.
func (s *Store) Clear(ctx context.Context) error {
	secrets, err := s.secrets(ctx, true)
	if err != nil {
		return err
	}
	return s.delete(ctx, secrets)
}

func (s *Store) secrets(ctx context.Context, metadataOnly bool) ([]*resources.Object, error) {
	list, err := s.client.List(ctx, cluster.Query{
		Kind: cluster.Secrets, Namespace: s.namespace, Labels: appLabel + "=" + s.key, Fields: "type=" + secretType, MetadataOnly: metadataOnly,
	})
	if err != nil {
		return nil, fmt.Errorf("listing the app's revisions: %w", err)
	}
	return list.Items, nil
}

func (s *Store) delete(ctx context.Context, secrets []*resources.Object) error {
	return cluster.First(cluster.Each(secrets, func(_ int, secret *resources.Object) error {
		_, err := s.client.Delete(ctx, secret)
		return err
	}))
}
