package record

import (
	"context"
	"fmt"
	"slices"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// Lookup is the result of reading both names that an app's record can have: APP and APP.apps.k14s.io.
type Lookup struct {
	// Record is nil if the app does not exist.
	Record *Record
	// PlainTaken means that an ordinary ConfigMap has the app's name.
	PlainTaken bool
	// Duplicate is the old copy of the record, if a rename was interrupted before it deleted that.
	Duplicate *resources.Object
}

// Find looks for an app's record, under the suffixed name first.
func Find(ctx context.Context, client *cluster.Client, namespace, app string) (Lookup, error) {
	found := make([]*resources.Object, 2)
	err := cluster.Each([]string{app + Suffix, app}, func(i int, name string) (err error) {
		found[i], err = client.Get(ctx, cluster.Ref{Kind: cluster.ConfigMaps, Namespace: namespace, Name: name})
		return err
	})
	if err != nil {
		return Lookup{}, fmt.Errorf("reading the app record: %w", cluster.First(err))
	}
	lookup := Lookup{PlainTaken: found[1] != nil && !IsRecord(found[1])}
	found = slices.DeleteFunc(found, func(o *resources.Object) bool { return o == nil || !IsRecord(o) })
	if len(found) == 0 {
		return lookup, nil
	}
	if lookup.Record, err = Decode(found[0]); err != nil {
		return Lookup{}, err
	}
	if len(found) == 2 {
		if plain, err := Decode(found[1]); err == nil && plain.Selector() == lookup.Record.Selector() {
			lookup.Duplicate = found[1]
		}
	}
	return lookup, nil
}

// IsRecord reports whether an object carries the label of app records.
func IsRecord(o *resources.Object) bool {
	return manifest.HasLabel(o, names.IsAppLabel)
}

// List returns the apps in a namespace, or in all if it is empty, whose records match an optional label selector. A
// damaged record is skipped, and its error passed to warn.
func List(ctx context.Context, client *cluster.Client, namespace, selector string, warn func(error)) ([]*Record, error) {
	labels := names.IsAppLabel
	if selector != "" {
		labels += "," + selector
	}
	list, err := client.List(ctx, cluster.Query{Kind: cluster.ConfigMaps, Namespace: namespace, Labels: labels})
	if err != nil {
		return nil, fmt.Errorf("listing apps: %w", err)
	}
	var records []*Record
	for _, configMap := range list.Items {
		if r, err := Decode(configMap); err != nil {
			warn(err)
		} else {
			records = append(records, r)
		}
	}
	return records, nil
}
