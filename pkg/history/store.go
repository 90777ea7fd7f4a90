package history

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	// These Secrets have a label of their own. With the app's label, they would count as its objects.
	appLabel         = "deployer/app"
	recordAnnotation = "deployer/record"
)

// Store is the revisions and digests of one app. It does not lock: only one process may write at a
// time.
type Store struct {
	client    *cluster.Client
	namespace string
	// key is the app's name, shortened if a label could not hold it.
	key    string
	dryRun bool
}

// NewStore returns the store of an app in a namespace.
func NewStore(conn *connection.Connection, namespace, app string) *Store {
	if len(app) > validation.LabelValueMaxLength {
		app = fmt.Sprintf("%s-%.8x", strings.TrimRight(app[:40], ".-"), sha256.Sum256([]byte(app)))
	}
	return &Store{client: (*cluster.Client)(conn), namespace: namespace, key: app}
}

func (s *Store) write() cluster.Write { return cluster.Write{DryRun: s.dryRun, MetadataOnly: true} }

func (s *Store) name(what string) string { return "deployer." + s.key + "." + what }

// Record returns the newest backup of the app record, from which a deleted one can be rebuilt, or
// nothing.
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

// CopyTo copies the whole state to another app's store. amend, if not nil, rewrites each backup of the app record.
func (s *Store) CopyTo(ctx context.Context, to *Store, amend func(record string) string) error {
	secrets, err := s.secrets(ctx, false)
	if err != nil {
		return err
	}
	return cluster.First(cluster.Each(secrets, func(_ int, secret *resources.Object) error {
		copied := to.secret(to.name(strings.TrimPrefix(secret.GetName(), s.name(""))))
		labels := secret.GetLabels()
		labels[appLabel] = to.key
		copied.SetLabels(labels)
		annotations := secret.GetAnnotations()
		if record := annotations[recordAnnotation]; record != "" && amend != nil {
			annotations[recordAnnotation] = amend(record)
		}
		copied.SetAnnotations(annotations)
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
