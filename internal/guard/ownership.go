package guard

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/internal/shell"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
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
	var found refusal.List
	for _, o := range manifests {
		existing := live[o.Key()]
		if existing == nil || manifest.Unowned(o) || g.Owns(existing) && !g.NamedAppOwns(existing) {
			continue
		}
		var why objection
		if _, value := g.otherLabel(existing); value != "" {
			var err error
			if why, err = g.checkLabelled(existing, &adoption); err != nil {
				return Adoption{}, err
			}
		} else {
			why = g.checkUnlabelled(o, existing, &adoption)
		}
		if why.text != "" {
			found = append(found, refusal.Item{Object: o.Key(), Text: fmt.Sprintf("Resource '%s' %s", existing, why.text), Consent: why.consent})
		}
	}
	return adoption, found.Refuse(refusal.Ownership, "Ownership errors", "")
}

// objection says why an object cannot be taken. It is zero if it can.
type objection struct {
	text    string
	consent option.Name
}

// checkUnlabelled says why an object of no app cannot be taken, or adds it to the adoption.
func (g Ownership) checkUnlabelled(o, live *resources.Object, adoption *Adoption) objection {
	switch {
	case record.IsRecord(live):
		return objection{text: "is the record of another app"}
	case manifest.Terminating(live):
		return objection{}
	case g.Shared != nil && g.Shared(o):
	case !g.Adopt && !g.Override && manifest.Annotation(o, names.CreateStrategy) == "":
		return objection{fmt.Sprintf("already exists and belongs to no app; to take it over in place, pass %s%s", option.Adopt, g.importHint(live)), option.Adopt}
	}
	adoption.Unlabelled = append(adoption.Unlabelled, live)
	return objection{}
}

// importHint is empty unless the object is of a Helm release with the app's name.
func (g Ownership) importHint(live *resources.Object) string {
	if manifest.Annotation(live, names.HelmRelease) != g.App {
		return ""
	}
	return fmt.Sprintf(", or keep Helm's values and history too with: %s %s", option.Import, shell.Quote(g.App))
}

// checkLabelled says why an object with another app's label cannot be taken, or adds it to the adoption.
func (g Ownership) checkLabelled(live *resources.Object, adoption *Adoption) (objection, error) {
	apps, err := g.Apps()
	if err != nil {
		return objection{}, err
	}
	key, value := g.otherLabel(live)
	switch owner := apps.WithLabel(key, value); {
	case g.Override, owner != nil && g.mayTakeFrom(owner):
		adoption.FromOtherApps = true
		return objection{}, nil
	case owner != nil:
		return objection{fmt.Sprintf("is already associated with a different app '%s' namespace: %s (label '%s=%s'); to move it here, pass %s %[1]s",
			owner.Name(), owner.Namespace(), key, value, option.AdoptFrom), option.AdoptFrom}, nil
	case live.Key() == manifest.NamespaceKey(g.StateNamespace) && manifest.Annotation(live, names.StateOf) == g.App:
		return objection{}, nil // two first deploys of this app raced to create its Namespace
	case !g.recoverable(live, apps):
		return objection{fmt.Sprintf("is already associated with a different label '%s=%s'; to take it, pass %s",
			key, value, option.OverrideOwnership), option.OverrideOwnership}, nil
	case g.Adopt:
		return objection{}, &LostRecordError{live}
	}
	return objection{fmt.Sprintf("is already associated with a different label '%s=%s'; if that is this app's, whose record was deleted, pass %s to recover it",
		key, value, option.Adopt), option.Adopt}, nil
}

// MayAdopt reports whether the options let the app take an object that is not its own.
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
