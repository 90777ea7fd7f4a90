package inventory

import (
	"context"
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// Claim is a claim that a StatefulSet would mount, since its name is TEMPLATE-SET-ORDINAL.
type Claim struct {
	*resources.Object
	Template string
	// Made means that it has the set's labels. Another set's claim can have such a name too, or one made by hand.
	Made bool
}

// ClaimsOf returns the claims that are named after a StatefulSet.
func ClaimsOf(ctx context.Context, client *cluster.Client, set *resources.Object) ([]Claim, error) {
	list, err := client.List(ctx, cluster.Query{Kind: manifest.PersistentVolumeClaim.WithVersion("v1"), Namespace: set.GetNamespace()})
	return claimsNamedAfter(set, list.Items), err
}

func claimsNamedAfter(set *resources.Object, claims []*resources.Object) (found []Claim) {
	name := regexp.MustCompile(`^(.+)-` + regexp.QuoteMeta(set.GetName()) + `-\d+$`)
	selector, _, _ := unstructured.NestedStringMap(set.Object, "spec", "selector", "matchLabels")
	for _, claim := range claims {
		if match := name.FindStringSubmatch(claim.GetName()); match != nil {
			found = append(found, Claim{claim, match[1], labels.SelectorFromSet(selector).Matches(labels.Set(claim.GetLabels()))})
		}
	}
	return found
}
