package diff

import (
	"context"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

var storagePath = fieldpath.MakePathOrDie("spec", "resources", "requests", "storage")

// ExpandClaim returns the change that grows a PersistentVolumeClaim which has no
// manifest, such as one of a StatefulSet. It fails if the server would refuse that.
func (f *Factory) ExpandClaim(ctx context.Context, live *resources.Object, size string) (*Change, error) {
	c := settingField(live, f.view(live), storagePath, size)
	c.write = &write.Requests{Body: c.Sent, Merge: true, Final: true, Options: f.writeOptions()}
	_, err := c.write.DryRun(ctx, f.client)
	return c, err
}

// keepPodsOfResizedSet lets the pods of a replaced StatefulSet run on if only the sizes in its claim
// templates force the replacement. The new set has the same selector, and adopts them.
func keepPodsOfResizedSet(c *Change) {
	if manifest.Kind(c.Desired) != manifest.StatefulSet || len(manifest.GrownClaimTemplates(c.Live, c.Desired)) == 0 {
		return
	}
	for _, path := range fields.Changed(c.Before.Object, c.After.Object) {
		switch text := path.String(); {
		case strings.HasPrefix(text, ".spec.selector"), text == ".spec.serviceName":
			return
		case strings.HasPrefix(text, ".spec.volumeClaimTemplates") && !strings.HasSuffix(text, storagePath.String()) && !strings.Contains(text, "].status") &&
			!strings.HasSuffix(text, "].apiVersion") && !strings.HasSuffix(text, "].kind"):
			return
		}
	}
	c.write.OrphanDependents = true
	c.Notes = append(c.Notes, "only the StatefulSet itself is deleted: its pods keep running, and the new one takes them over")
}
