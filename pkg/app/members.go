package app

import (
	"context"
	"slices"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// Member is an object that carries the app's label.
type Member struct {
	*resources.Object
	// Deployed is false for an object that a controller made.
	Deployed bool
	State    clusterapply.State

	secretValues *redact.Redactor
}

// Redacted returns the object without the app's decrypted and random values, whether or not it has been masked.
func (m Member) Redacted() *resources.Object {
	return m.secretValues.Object(m.Object, redact.Placeholders{})
}

// Members returns the app's objects of every kind. Unless options.ShowSecrets is
// set, they are masked by the Config that was last deployed.
func (a *App) Members(ctx context.Context, options PlanOptions) ([]Member, error) {
	sc, err := a.readExisting(ctx, options, true)
	if err != nil {
		return nil, err
	}
	warnOfUnlisted(sc)
	var members []Member
	masks := newOwnerMasks(sc)
	for _, o := range sc.live.sorted() {
		if !sc.request.selects(o) {
			continue
		}
		masker, err := masks.of(o)
		if err != nil {
			return nil, err
		}
		member := Member{o, manifest.Deployed(o), sc.readinessOf(ctx, o), masker.config.SecretValues()}
		if !options.ShowSecrets {
			member.Object = masker.Object(o)
			member.SetManagedFields(o.GetManagedFields())
		}
		members = append(members, member)
	}
	slices.SortStableFunc(members, func(a, b Member) int { return manifest.Compare(a.Object, b.Object) })
	return members, nil
}
