package guard

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/escape"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// Generated is what a plan knows of the values that a chart made at random. Such a
// value may exist nowhere else, and a database on a volume may depend on it.
type Generated struct {
	// Rendered holds the manifests' generated fields by object.
	Rendered map[resources.Key][]chartstate.Generated
	// Live holds the paths of the generated values in each Secret that loses a key.
	Live       map[resources.Key][]string
	Regenerate chartstate.Regenerate
	// LaterPrunes are put off while pods use their objects, but the pods part from the values now.
	LaterPrunes []*clusterapply.Step
	// Users holds the workloads that read each Secret as they are today, and NewUsers those that the plan creates.
	Users, NewUsers map[resources.Key][]resources.Key
	// Claims holds the names of each workload's claims that exist and outlast the plan.
	Claims map[resources.Key][]string
}

// generatedValues refuses to overwrite such a value, or to part it from its workload or its volume.
func generatedValues(p Plan) error {
	if p.AllowSecretChanges {
		return nil
	}
	const consent = "To consent, pass %s SECRET/KEY for each, or %s."
	fromWorkloads, fromVolumes := droppedValues(p)
	err := errors.Join(
		overwrittenValues(p).Refuse(refusal.GeneratedValue, "A new random value would replace a live one",
			"To keep a password that you gave, give it again or pass %s. To keep any other, give it as a value.\n"+consent,
			option.ReuseValues.String(), option.RegenerateKeys, option.AllowSecretChanges),
		fromWorkloads.Refuse(refusal.GeneratedValue, "A generated value would be lost while its workload stays",
			"To keep it under a new name, give it as a value.\n"+consent, option.RegenerateKeys, option.AllowSecretChanges))
	if p.AllowDataLoss {
		return err
	}
	return errors.Join(err,
		fromVolumes.Refuse(refusal.GeneratedValue, "A generated value would be lost while its volume stays",
			"Save the value, or delete the claim if its data may go. To consent, pass %s.", option.AllowDataLoss),
		newValuesOnOldVolumes(p).Refuse(refusal.GeneratedValue, "A volume that exists would get a new random value",
			"Give the old password as a value, or delete the claim if its data may go.\n"+consent, option.RegenerateKeys, option.AllowSecretChanges))
}

func overwrittenValues(p Plan) (found refusal.List) {
	for _, step := range p.Steps {
		if step.Desired == nil || step.Strategy == diff.Skip || len(p.Generated.Rendered[step.Desired.Key()]) == 0 {
			continue
		}
		// A hook's object is deleted and made again, so its step has no live side.
		live := step.Live
		if live == nil {
			live = p.Live[step.Desired.Key()]
		}
		present, desired := manifest.Scalars(live), manifest.Scalars(step.Desired)
		before, after := manifest.Scalars(step.Before), manifest.Scalars(step.After)
		for _, g := range p.Generated.Rendered[step.Desired.Key()] {
			// A rule may keep the live value. Equal values have equal masks.
			isKept := step.Op == diff.Update && !step.Replace && before[g.Path].Text == after[g.Path].Text
			if text := present[g.Path].Text; g.Replaces && text != "" && text != desired[g.Path].Text && !isKept {
				found.Addf(step.Desired.Key(), "%s", describeField(step.Desired, g.Path))
			}
		}
	}
	return found
}

func describeField(o *resources.Object, path string) string {
	if key, isData := strings.CutPrefix(path, "data."); isData {
		return fmt.Sprintf("%s: the key %s/%s", o, o.GetName(), escape.Line(key))
	}
	return fmt.Sprintf("%s: .%s", o, escape.Line(path))
}

// LostKeys returns the keys that a step takes out of a Secret, or deletes with it.
func LostKeys(step *clusterapply.Step) []string {
	if step.Live == nil || step.Hook || manifest.Kind(step.Live) != manifest.Secret {
		return nil
	}
	keys := sets.KeySet(manifest.Map(step.Live.Object, "data"))
	switch {
	case Destroys(step) && !step.Replace:
		return sets.List(keys)
	case step.Op == diff.Update && step.After != nil && step.Strategy != diff.Skip:
		return sets.List(keys.Difference(sets.KeySet(redact.SecretData(step.After))))
	}
	return nil
}

// droppedValues describes the generated values that leave the cluster although a workload that used them stays, or its claim does.
func droppedValues(p Plan) (fromWorkloads, fromVolumes refusal.List) {
	if len(p.Generated.Live) == 0 {
		return nil, nil
	}
	written, going := sets.New[string](), sets.New[resources.Key]()
	for _, step := range p.Steps {
		written.Insert(slices.Collect(maps.Values(redact.SecretData(step.Desired)))...)
		if Destroys(step) && !step.Replace {
			going.Insert(step.Live.Key())
		}
	}
	for _, step := range slices.Concat(p.Steps, p.Generated.LaterPrunes) {
		data := redact.SecretData(step.Live)
		for _, key := range LostKeys(step) {
			path := "data." + key
			if !slices.Contains(p.Generated.Live[step.Live.Key()], path) || written.Has(data[key]) ||
				isCertificate(data, key) || p.Generated.Regenerate.Has(step.Live.GetName(), path) {
				continue
			}
			workloads := p.Generated.Users[step.Live.Key()]
			if p.Action != Deploy {
				// With the app go its recorded values, however its pods came by them.
				workloads = slices.SortedFunc(maps.Keys(p.Generated.Claims), compareKeys)
			}
			if i := slices.IndexFunc(workloads, func(w resources.Key) bool { return !going.Has(w) }); i >= 0 && p.Action == Deploy {
				fromWorkloads.Addf(step.Live.Key(), "%s, which %s uses", describeField(step.Live, path), shortName(workloads[i]))
			} else if claims := p.Generated.claimsOf(workloads); claims != "" {
				fromVolumes.Addf(step.Live.Key(), "%s, while %s stays", describeField(step.Live, path), claims)
			}
		}
	}
	return fromWorkloads, fromVolumes
}

// isCertificate also covers a certificate's key. No data depends on either.
func isCertificate(data map[string]string, key string) bool {
	return strings.HasPrefix(data[key], "-----BEGIN") &&
		slices.ContainsFunc(slices.Collect(maps.Values(data)), func(text string) bool { return strings.HasPrefix(text, "-----BEGIN CERTIFICATE") })
}

// newValuesOnOldVolumes describes the new passwords of a database that comes back, or whose Secret was lost.
func newValuesOnOldVolumes(p Plan) (found refusal.List) {
	if len(p.Generated.Claims) == 0 {
		return nil
	}
	for _, step := range p.Steps {
		if step.Op != diff.Create || manifest.Kind(step.Desired) != manifest.Secret || p.Live[step.Desired.Key()] != nil {
			continue
		}
		// A running workload that only now gets the Secret has no data that depends on it.
		claims := p.Generated.claimsOf(slices.Concat(p.Generated.Users[step.Desired.Key()], p.Generated.NewUsers[step.Desired.Key()]))
		data := redact.SecretData(step.Desired)
		for _, g := range p.Generated.Rendered[step.Desired.Key()] {
			key := strings.TrimPrefix(g.Path, "data.")
			if g.Drawn && claims != "" && !isCertificate(data, key) {
				found.Addf(step.Desired.Key(), "%s, while %s is from an earlier deploy", describeField(step.Desired, g.Path), claims)
			}
		}
	}
	return found
}

// claimsOf names the first of the claims that some workloads leave behind, or nothing.
func (g Generated) claimsOf(workloads []resources.Key) string {
	for _, workload := range workloads {
		if claims := g.Claims[workload]; len(claims) > 0 {
			return "the claim " + claims[0] + " of " + shortName(workload)
		}
	}
	return ""
}

func compareKeys(a, b resources.Key) int { return strings.Compare(a.String(), b.String()) }

func shortName(key resources.Key) string { return strings.ToLower(key.Kind) + "/" + key.Name }
