package record

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	isChangeLabel    = "kapp.k14s.io/is-app-change"
	changeValueLabel = "kapp.k14s.io/app-change-app-label"
	changeAppLabel   = "kapp.k14s.io/app-change-app"
)

// StoredChange is one change ConfigMap.
type StoredChange struct {
	Change
	ConfigMap *resources.Object
}

// NewChangeName returns a random name for a change ConfigMap. With generateName, a retried create would make two.
func (r *Record) NewChangeName() string {
	return fmt.Sprintf("%.200s-change-%s", r.Name(), rand.String(5))
}

// SaveLastChange stores the record's last change in its own ConfigMap.
func (r *Record) SaveLastChange(ctx context.Context, client *cluster.Client) error {
	labels := map[string]string{isChangeLabel: "", changeValueLabel: r.Spec.LabelValue}
	if len(r.Name()) <= validation.LabelValueMaxLength {
		labels[changeAppLabel] = r.Name()
	}
	configMap := newConfigMap(r.Namespace(), r.Spec.LastChangeName, labels)
	if err := encodeSpec(configMap, r.Spec.LastChange); err != nil {
		return err
	}
	save := client.Update
	if r.Spec.LastChange.Successful == nil {
		save = client.Create
	}
	if _, err := save(ctx, configMap, cluster.Write{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("recording the change: %w", err)
	}
	return nil
}

// Changes returns the app's changes, newest first. One that cannot be read counts as the oldest.
func (r *Record) Changes(ctx context.Context, client *cluster.Client) ([]StoredChange, error) {
	selector := changeValueLabel + "=" + r.Spec.LabelValue
	if !manifest.HasAnnotation(r.ConfigMap, changesUseLabel) && len(r.Name()) <= validation.LabelValueMaxLength {
		selector = changeAppLabel + "=" + r.Name()
	}
	list, err := client.List(ctx, cluster.Query{Kind: cluster.ConfigMaps, Namespace: r.Namespace(), Labels: isChangeLabel + "," + selector})
	if err != nil {
		return nil, fmt.Errorf("listing the app's changes: %w", err)
	}
	changes := make([]StoredChange, len(list.Items))
	for i, configMap := range list.Items {
		changes[i].ConfigMap = configMap
		_ = decodeSpec(configMap, &changes[i].Change)
	}
	slices.SortStableFunc(changes, func(a, b StoredChange) int { return b.StartedAt.Compare(a.StartedAt) })
	return changes, nil
}

// TrimChanges deletes all but the newest changes.
func (r *Record) TrimChanges(ctx context.Context, client *cluster.Client, keep int) (kept, deleted int, err error) {
	changes, err := r.Changes(ctx, client)
	if err != nil {
		return 0, 0, err
	}
	kept = min(max(keep, 0), len(changes))
	err = cluster.Each(changes[kept:], func(_ int, change StoredChange) error {
		_, err := client.Delete(ctx, change.ConfigMap)
		return err
	})
	return kept, len(changes) - kept, cluster.First(err)
}
