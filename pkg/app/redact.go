package app

import (
	"errors"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// Redact hides the app's decrypted and random values in text from the cluster, such as a log. It knows
// those that a call on this App has met. The App's own errors, warnings and events have been through it.
func (a *App) Redact(text string) string { return a.secrets.current().Text(text) }

// knownSecrets gathers the secret values that an App meets in its input and its state.
type knownSecrets struct {
	mu       sync.Mutex
	values   sets.Set[redact.Value]
	names    sets.Set[string]
	redactor *redact.Redactor
}

func newKnownSecrets(ref Ref) *knownSecrets {
	return &knownSecrets{values: sets.New[redact.Value](), names: sets.New(ref.Name, ref.Namespace, ref.StateNamespace)}
}

// add takes more values, and objects whose names stay readable. It returns the Redactor for all so far.
func (k *knownSecrets) add(values []redact.Value, objects []*resources.Object) *redact.Redactor {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.values.Insert(values...); k.values.Len() == 0 {
		return nil
	}
	for _, o := range objects {
		key := o.Key()
		k.names.Insert(key.Name, key.Namespace, key.Kind, strings.ToLower(key.Kind), key.Group)
	}
	k.redactor = redact.New(k.values.UnsortedList(), k.names.UnsortedList()...)
	return k.redactor
}

func (k *knownSecrets) current() *redact.Redactor {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.redactor
}

// redactError also reaches the errors that a Failure hands out.
func (a *App) redactError(err error) error {
	r := a.secrets.current()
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
		event.State.Message, event.Err = a.Redact(event.State.Message), a.redactError(event.Err)
		next(event)
	}
}
