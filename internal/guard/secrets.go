package guard

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/escape"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// secretValues refuses to change or remove a value of a Secret that is being adopted. Manifests
// that were rendered without the cluster hold new random passwords, and the old ones may exist nowhere else.
func secretValues(p Plan) error {
	if p.AllowSecretChanges {
		return nil
	}
	var found refusal.List
	for _, change := range p.Adopted {
		if keys := changedKeys(change); len(keys) > 0 {
			found.Addf(change.Live.Key(), "%s: %s", change.Live, escape.Line(strings.Join(keys, ", ")))
		}
	}
	return slices.Compact(found.Sorted()).Refuse(refusal.SecretChange, "Adopting would change the values of Secrets",
		"To keep them, put the live values into the input, or annotate the Secret with deployer/create-only-fields: .data; "+
			"for a Helm release, import it and deploy with %s.\nTo consent, pass %s.", option.Chart.String(), option.AllowSecretChanges)
}

// changedKeys names the keys of a Secret whose present values a change does not keep. The
// change may be masked, since equal values have equal placeholders.
func changedKeys(change *diff.Change) (keys []string) {
	if manifest.Kind(change.Live) != manifest.Secret || change.Op != diff.Update || change.Strategy == diff.Skip || change.Before == nil || change.After == nil {
		return nil
	}
	before, after := manifest.Map(change.Before.Object, "data"), manifest.Map(change.After.Object, "data")
	for _, key := range slices.Sorted(maps.Keys(before)) {
		switch value, kept := after[key]; {
		case !kept && !cameFromManifest(change.Live, key):
			keys = append(keys, key+" (removed)")
		case kept && value != before[key]:
			keys = append(keys, key)
		}
	}
	return keys
}

// cameFromManifest reports whether only an earlier manifest has set a key. Leaving
// it out of the new manifest is then how the user asks for its removal.
func cameFromManifest(secret *resources.Object, key string) bool {
	entries, err := fields.Decode(secret)
	owners := slices.Concat(entries.Owning(fieldpath.MakePathOrDie("data", key)), entries.Owning(fieldpath.MakePathOrDie("stringData", key)))
	return err == nil && len(owners) > 0 && !slices.ContainsFunc(owners, func(e fields.Entry) bool {
		// kubectl create also makes Secrets from literals, which are in no file.
		return e.Manager != names.DefaultManager && (!e.ByDeployTool() || e.Manager == "kubectl-create")
	})
}
