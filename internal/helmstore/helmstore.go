// Package helmstore finds, packs and sets aside the Secrets and ConfigMaps in which Helm records a release, one for
// each revision. It does not link Helm.
package helmstore

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// Helm finds its records by the label owner, so another value there sets one aside.
const (
	ownerLabel = "owner"
	helmOwner  = "helm"
	asideOwner = "deployer-set-aside"

	namePrefix = "sh.helm.release.v1."
	// maxSize bounds what a record may unpack to.
	maxSize = 100 << 20
)

// ErrDamaged stands in for the decoder's error, which could quote a value.
var ErrDamaged = errors.New("this record of Helm's is damaged; delete it to go on without that revision")

// Release says where a release's records are. To List, an empty namespace or name means all.
type Release struct{ Namespace, Name string }

// ReleaseOf returns the release of a record.
func ReleaseOf(record *resources.Object) Release {
	return Release{record.GetNamespace(), manifest.Label(record, "name")}
}

// Parse undoes String.
func Parse(text string) Release {
	namespace, name, _ := strings.Cut(text, "/")
	return Release{namespace, name}
}

// String returns NAMESPACE/NAME.
func (r Release) String() string { return r.Namespace + "/" + r.Name }

// List returns the records by their number, with those that are set aside.
func (r Release) List(ctx context.Context, client *cluster.Client, metadataOnly bool) ([]*resources.Object, error) {
	selector := fmt.Sprintf("%s in (%s,%s)", ownerLabel, helmOwner, asideOwner)
	if len(validation.IsValidLabelValue(r.Name)) > 0 {
		return nil, nil
	} else if r.Name != "" {
		selector += ",name=" + r.Name
	}
	var found [2][]*resources.Object
	err := cluster.Each([]schema.GroupVersionKind{cluster.Secrets, cluster.ConfigMaps}, func(i int, kind schema.GroupVersionKind) error {
		list, err := client.List(ctx, cluster.Query{Kind: kind, Namespace: r.Namespace, Labels: selector, MetadataOnly: metadataOnly})
		found[i] = list.Items
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading Helm's records: %w", cluster.First(err))
	}
	records := slices.DeleteFunc(slices.Concat(found[:]...), func(o *resources.Object) bool { return !strings.HasPrefix(o.GetName(), namePrefix) })
	slices.SortStableFunc(records, func(a, b *resources.Object) int { return cmp.Compare(Number(a), Number(b)) })
	return records, nil
}

// Number returns that of a record's revision.
func Number(record *resources.Object) int {
	number, _ := strconv.Atoi(record.GetName()[strings.LastIndex(record.GetName(), "v")+1:])
	return number
}

// IsVisible reports whether Helm sees a record.
func IsVisible(record *resources.Object) bool { return manifest.Label(record, ownerLabel) == helmOwner }

// Visible returns the records that Helm sees.
func Visible(records []*resources.Object) []*resources.Object {
	return lists.Filter(records, IsVisible)
}

// SetAside hides records from Helm, unless Helm has changed them since they were read. They go in
// their order, so that the newest is still Helm's current one if this is cut short.
func SetAside(ctx context.Context, client *cluster.Client, records []*resources.Object) error {
	for _, record := range records {
		metadata := map[string]any{"resourceVersion": record.GetResourceVersion(), "labels": map[string]any{ownerLabel: asideOwner}}
		_, err := client.Merge(ctx, cluster.RefTo(record), map[string]any{"metadata": metadata}, cluster.Write{})
		if cluster.IsStale(err) || cluster.IsGone(err) {
			if now, getErr := client.Get(ctx, cluster.RefTo(record)); getErr == nil && now != nil && !IsVisible(now) {
				continue
			}
			return refusal.Errorf(refusal.Stale, "Helm has changed release '%s' since the plan was made; run the command again", ReleaseOf(record).Name)
		} else if err != nil {
			return record.Errorf("setting Helm's record aside: %w", err)
		}
	}
	return nil
}

// DeleteAside deletes the records that are set aside. Their names would keep Helm from installing the release again.
func (r Release) DeleteAside(ctx context.Context, client *cluster.Client) error {
	if r.Namespace == "" || r.Name == "" {
		return nil
	}
	records, err := r.List(ctx, client, true)
	if err != nil {
		return err
	}
	return cluster.First(cluster.Each(slices.DeleteFunc(records, IsVisible), func(_ int, record *resources.Object) error {
		_, err := client.DeleteUnchanged(ctx, record)
		return err
	}))
}

// Decode undoes base64, gzip and JSON.
func Decode(record *resources.Object, into any) error {
	text := manifest.String(record.Object, "data", "release")
	if manifest.Kind(record) == manifest.Secret {
		text = redact.SecretData(record)["release"]
	}
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return ErrDamaged
	}
	if unzipped, notZipped := gzip.NewReader(bytes.NewReader(data)); notZipped == nil {
		data, err = io.ReadAll(io.LimitReader(unzipped, maxSize+1))
	}
	if len(data) > maxSize {
		return fmt.Errorf("it unpacks to more than the limit of %d MiB", maxSize>>20)
	}
	if err != nil || json.Unmarshal(data, into) != nil {
		return ErrDamaged
	}
	return nil
}

// Encode returns a record that Helm sees. like, unless it is nil, gives it its kind and the user's own labels.
func (r Release) Encode(number int, status string, content any, like *resources.Object) (*resources.Object, error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(zip).Encode(content), zip.Close()); err != nil {
		return nil, err
	}
	record := manifest.Empty(cluster.ConfigMaps, r.Namespace, fmt.Sprintf("%s%s.v%d", namePrefix, r.Name, number))
	text := base64.StdEncoding.EncodeToString(packed.Bytes())
	if like != nil {
		record.SetLabels(like.GetLabels())
	}
	if like == nil || manifest.Kind(like) == manifest.Secret {
		record.SetGroupVersionKind(cluster.Secrets)
		record.Object["type"], text = "helm.sh/release.v1", base64.StdEncoding.EncodeToString([]byte(text))
	}
	record.Object["data"] = map[string]any{"release": text}
	labels := manifest.EnsureMap(record.Object, "metadata", "labels")
	labels[ownerLabel], labels["name"], labels["status"], labels["version"] = helmOwner, r.Name, status, strconv.Itoa(number)
	return record, nil
}
