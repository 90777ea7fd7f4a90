package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/resources"
)

// accessor returns the keys and values that are counted of an object.
type accessor func(*resources.Object) map[string]string

var accessors = map[string]accessor{
	"labels": (*resources.Object).GetLabels,
	"annotations": func(o *resources.Object) map[string]string {
		annotations := o.GetAnnotations()
		// These hold whole manifests, a Secret's values among them.
		for _, key := range []string{names.Original, names.OriginalDiff, names.OriginalDiffFull, names.KubectlLastApplied} {
			if _, found := annotations[key]; found {
				annotations[key] = redact.Mask{}.String()
			}
		}
		return annotations
	},
	"ownerrefs": func(o *resources.Object) map[string]string {
		owners := map[string]string{}
		for _, owner := range o.GetOwnerReferences() {
			owners[owner.APIVersion+"/"+owner.Kind] = owner.Name
		}
		return owners
	},
}

func (s *session) listLabelsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list-labels",
		Aliases: []string{"ls-labels"},
		Short:   "Count the labels of all objects in the cluster",
		Example: s.examples("tools list-labels --values"),
	}
	name := cmd.Flags().String("accessor", "labels", "What to count: labels, annotations or ownerrefs")
	values := cmd.Flags().Bool("values", false, "Count each value apart")
	cmd.Flags().StringSliceP("file", "f", nil, noEffect)
	cmd.Flags().Bool("sort", true, noEffect)
	s.addOutputFlag(cmd)

	cmd.RunE = s.run(func(ctx context.Context) error {
		access, found := accessors[*name]
		if !found {
			return fmt.Errorf("--accessor must be labels, annotations or ownerrefs, not %q", *name)
		}
		objects, err := s.allMetadata(ctx)
		if err != nil {
			return err
		}
		return s.ui.LabelCounts(countLabels(objects, access, *values), *values)
	})
	return cmd
}

// allMetadata lists every object that the user may see.
func (s *session) allMetadata(ctx context.Context) ([]*resources.Object, error) {
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	kinds, err := s.client.Kinds(ctx)
	if err != nil {
		return nil, err
	}
	listable := kinds.Listable()
	found := make([][]*resources.Object, len(listable))
	err = cluster.Each(listable, func(i int, kind cluster.Kind) error {
		list, err := s.client.List(ctx, cluster.Query{Kind: kind.GroupVersionKind, MetadataOnly: true})
		if found[i] = list.Items; cluster.IsDenied(err) {
			return nil
		}
		return err
	})
	return slices.Concat(found...), cluster.First(err)
}

func countLabels(objects []*resources.Object, access accessor, values bool) []ui.LabelCount {
	counts := map[ui.LabelCount]int{}
	for _, o := range objects {
		for name, value := range access(o) {
			if !values {
				value = ""
			}
			counts[ui.LabelCount{Name: name, Value: value}]++
		}
	}
	rows := slices.SortedFunc(maps.Keys(counts), func(a, b ui.LabelCount) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Value, b.Value))
	})
	for i, row := range rows {
		rows[i].Objects = counts[row]
	}
	return rows
}
