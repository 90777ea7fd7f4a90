package app

import (
	"errors"

	"github.com/deployer/deployer/pkg/clusterapply"
)

// Redact hides the app's decrypted and random values in text from the cluster, such as a log. It knows
// those that a call on this App has met. The App's own errors, warnings and events have been through it.
func (a *App) Redact(text string) string { return a.secrets.Redactor().Text(text) }

// redactError also reaches the errors that a Failure hands out.
func (a *App) redactError(err error) error {
	r := a.secrets.Redactor()
	if failure, failed := errors.AsType[*clusterapply.Failure](err); failed {
		for i := range failure.Failed {
			failure.Failed[i].Err = r.Error(failure.Failed[i].Err)
		}
	}
	return r.Error(err)
}

// redactEvents returns a listener that hands events on without secret values in their messages.
func (a *App) redactEvents(next func(clusterapply.Event)) func(clusterapply.Event) {
	if next == nil {
		return nil
	}
	return func(event clusterapply.Event) {
		if event.Type == clusterapply.Failed {
			// The error quotes this message, and errors are searched for shorter values too.
			event.State.Message = a.redactError(errors.New(event.State.Message)).Error()
		}
		event.State.Message, event.Err = a.Redact(event.State.Message), a.redactError(event.Err)
		next(event)
	}
}
