package guard

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/internal/shell"
	"github.com/deployer/deployer/pkg/resources"
)

// Ownership decides which existing objects an app may take over. Unlike the other
// guards it runs before the objects are planned, and its refusal ends the plan.
type Ownership struct {
	App string
	// StateNamespace holds the app's record. It is empty for a labelled app.
	StateNamespace       string
	LabelKey, LabelValue string

	// Adopt takes objects of no app, AdoptFrom those of the named apps, and Override any.
	Adopt, Override bool
	AdoptFrom       []string
	// Shared, if set, picks the manifests whose objects may be taken without Adopt.
	Shared func(*resources.Object) bool
	// MayHaveLostRecord means that the app has no record, but may have had one.
	MayHaveLostRecord bool
	// YieldsToNamedApps keeps a labelled app from the objects that also carry a named app's label.
	YieldsToNamedApps bool

	// Apps returns the cluster's app records. It is called only if an object has another app's label.
	Apps func() (record.Apps, error)
}

// Adoption is what a deploy takes over.
type Adoption struct {
	// FromOtherApps is set if any object leaves another app.
	FromOtherApps bool
	// Unlabelled are the live objects that belonged to no app.
	Unlabelled []*resources.Object
}

// LostRecordError means that an object carries the label of an app whose record is
// gone, and that the user lets this app recover it. The plan must be made again with that label.
type LostRecordError struct{ Live *resources.Object }

func (*LostRecordError) Error() string { return "the app's record is missing" }

// Check refuses the manifests whose live objects are outside the app, unless it may take them.
func (g Ownership) Check(manifests []*resources.Object, live map[resources.Key]*resources.Object) (Adoption, error) {
	var adoption Adoption
	var lines []string
	for _, o := range manifests {
		existing := live[o.Key()]
		if existing == nil || manifest.Unowned(o) || g.Owns(existing) && !g.NamedAppOwns(existing) {
			continue
		}
		var line string
		if _, value := g.otherLabel(existing); value != "" {
			var err error
			if line, err = g.checkLabelled(existing, &adoption); err != nil {
				return Adoption{}, err
			}
		} else {
			line = g.checkUnlabelled(o, existing, &adoption)
		}
		if line != "" {
			lines = append(lines, fmt.Sprintf("Resource '%s' %s", existing, line))
		}
	}
	return adoption, manifest.ErrorList("Ownership errors", lines)
}

// checkUnlabelled says why an object of no app cannot be taken, or adds it to the adoption.
func (g Ownership) checkUnlabelled(o, live *resources.Object, adoption *Adoption) string {
	switch {
	case record.IsRecord(live):
		return "is the record of another app"
	case manifest.Terminating(live):
		return ""
	case g.Shared != nil && g.Shared(o):
	case !g.Adopt && !g.Override && manifest.Annotation(o, names.CreateStrategy) == "":
		return "already exists and belongs to no app; to take it over in place, pass --adopt" + g.importHint(live)
	}
	adoption.Unlabelled = append(adoption.Unlabelled, live)
	return ""
}

// importHint is empty unless the object is of a Helm release with the app's name.
func (g Ownership) importHint(live *resources.Object) string {
	if manifest.Annotation(live, names.HelmRelease) != g.App {
		return ""
	}
	return ", or keep Helm's values and history too with: deployer import -a " + shell.Quote(g.App)
}

// checkLabelled says why an object with another app's label cannot be taken, or adds it to the adoption.
func (g Ownership) checkLabelled(live *resources.Object, adoption *Adoption) (string, error) {
	apps, err := g.Apps()
	if err != nil {
		return "", err
	}
	key, value := g.otherLabel(live)
	switch owner := apps.WithLabel(key, value); {
	case g.Override, owner != nil && g.mayTakeFrom(owner):
		adoption.FromOtherApps = true
		return "", nil
	case owner != nil:
		return fmt.Sprintf("is already associated with a different app '%s' namespace: %s (label '%s=%s'); to move it here, pass --adopt-from %[1]s",
			owner.Name(), owner.Namespace(), key, value), nil
	case live.Key() == manifest.NamespaceKey(g.StateNamespace) && manifest.Annotation(live, names.StateOf) == g.App:
		return "", nil // two first deploys of this app raced to create its Namespace
	case !g.recoverable(live, apps):
		return fmt.Sprintf("is already associated with a different label '%s=%s'; to take it, pass --dangerous-override-ownership-of-existing-resources", key, value), nil
	case g.Adopt:
		return "", &LostRecordError{live}
	}
	return fmt.Sprintf("is already associated with a different label '%s=%s'; if that is this app's, whose record was deleted, pass --adopt to recover it", key, value), nil
}

// MayAdopt reports whether the flags let the app take an object that is not its own.
func (g Ownership) MayAdopt(live *resources.Object) bool {
	key, value := g.otherLabel(live)
	if value == "" || g.Override {
		return g.Adopt || g.Override
	}
	apps, err := g.Apps()
	if owner := apps.WithLabel(key, value); owner != nil {
		return g.mayTakeFrom(owner)
	}
	return err == nil && g.Adopt && g.recoverable(live, apps)
}

// Owns reports whether an object carries the app's label.
func (g Ownership) Owns(live *resources.Object) bool {
	return manifest.HasLabel(live, g.LabelKey) && manifest.Label(live, g.LabelKey) == g.LabelValue
}

// NamedAppOwns reports whether an object that a labelled app's selector finds must be left to a named app.
func (g Ownership) NamedAppOwns(live *resources.Object) bool {
	return g.YieldsToNamedApps && g.LabelKey != names.AppLabel && manifest.Label(live, names.AppLabel) != ""
}

// otherLabel returns the label by which an object belongs to another app. Its value is empty if there is none.
func (g Ownership) otherLabel(live *resources.Object) (key, value string) {
	if key = g.LabelKey; g.NamedAppOwns(live) {
		key = names.AppLabel
	}
	return key, manifest.Label(live, key)
}

func (g Ownership) mayTakeFrom(owner *record.Record) bool {
	return slices.Contains(g.AdoptFrom, owner.Name()) || slices.Contains(g.AdoptFrom, owner.Namespace()+"/"+owner.Name())
}

// recoverable reports whether an object whose label no record names could be this app's,
// from before its record was deleted. A record that the user cannot see may still own the label.
func (g Ownership) recoverable(live *resources.Object, apps record.Apps) bool {
	// An app with a record has a generated number as its label; a labelled app has a word that somebody chose.
	_, value := g.otherLabel(live)
	_, err := strconv.ParseInt(value, 10, 64)
	return g.MayHaveLostRecord && apps.Complete && err == nil && manifest.Deployed(live)
}
