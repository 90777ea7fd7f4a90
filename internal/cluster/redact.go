package cluster

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
)

// redactError removes a Secret's values from the server's error about it.
func redactError(err error, o *resources.Object) error {
	var refusal *apierrors.StatusError
	if !errors.As(err, &refusal) || redact.SecretData(o) == nil || IsStale(err) || IsDenied(err) {
		return err
	}
	status := &refusal.ErrStatus
	status.Message = redact.WithoutDataOf(o, status.Message)
	if status.Details != nil {
		for i, cause := range status.Details.Causes {
			status.Details.Causes[i].Message = redact.WithoutDataOf(o, cause.Message)
		}
	}
	return err
}

// redactedWarnings keeps a Secret's values out of the server's warnings.
type redactedWarnings struct {
	next   rest.WarningHandler
	secret *resources.Object
}

func (r redactedWarnings) HandleWarningHeader(code int, agent, text string) {
	r.next.HandleWarningHeader(code, agent, redact.WithoutDataOf(r.secret, text))
}
