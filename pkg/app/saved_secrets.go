package app

import (
	"slices"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
)

// NeedsEncryption reports whether what Save writes holds a decrypted, generated or looked-up value.
// Such a value is in no file that the user has left unencrypted, so the plan must not be one either.
func (p *Plan) NeedsEncryption() bool {
	if p.deployment == nil {
		return false
	}
	set := p.deployment.set
	if len(set.Secrets) > 0 || set.Release == nil {
		return len(set.Secrets) > 0
	}
	for _, call := range set.Release.Calls {
		if !call.InName {
			return true
		}
	}
	hasValues := func(o *resources.Object) bool { return len(redact.SecretData(o)) > 0 }
	for _, lookup := range set.Release.Lookups {
		if hasValues(objectOf(lookup.Answer)) {
			return true
		}
	}
	// Helm does not record which values it generated.
	return set.Release.Imported && slices.ContainsFunc(set.objects, hasValues)
}
