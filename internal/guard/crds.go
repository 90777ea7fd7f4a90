package guard

import (
	"fmt"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/escape"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// narrowedCRDs refuses to take a version or a field from a CRD that is being adopted, since others' objects may use it.
func narrowedCRDs(p Plan) error {
	if p.AllowDataLoss {
		return nil
	}
	var found refusal.List
	for _, change := range p.Adopted {
		if manifest.Kind(change.Live) != manifest.CRD || !change.ChangesContent() {
			continue
		}
		if lost := DescribeCRDLosses(change.Live, change.Desired); lost != "" {
			found.Addf(change.Live.Key(), "%s would lose %s", change.Live, lost)
		}
	}
	return found.Sorted().Refuse(refusal.DataLoss, "Adopting would take versions or fields from CRDs",
		"To keep them, put the cluster's form of the CRD into the input, or take the CRD out.\nTo consent, pass %s.", option.AllowDataLoss)
}

// DescribeCRDLosses names the first few versions and fields that a manifest would take from a live CRD, or nothing.
func DescribeCRDLosses(live, desired *resources.Object) string {
	const named = 3
	losses := manifest.CRDLosses(live, desired)
	if len(losses) > named {
		losses = append(losses[:named:named], fmt.Sprintf("and %d more", len(losses)-named))
	}
	return escape.Line(strings.Join(losses, ", "))
}
