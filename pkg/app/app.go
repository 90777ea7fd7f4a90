// Package app deploys a set of Kubernetes manifests as one named app.
//
// A Plan method works out what would change, and never writes; stages.go lists the
// stages of each plan. Apply carries a plan out, under the app's lock.
package app

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/connection"
)

// ErrNotFound is behind the error for an app that does not exist.
var ErrNotFound = errors.New("does not exist")

// Ref names an app.
type Ref struct {
	// Name may also be "label:SELECTOR", for an app that is only its objects,
	// with no record, history or lock.
	Name string `json:"name"`
	// Namespace is for the objects that name none; empty means "default".
	Namespace string `json:"namespace"`
	// StateNamespace holds the app's record and history; empty means Namespace.
	StateNamespace string `json:"stateNamespace"`
}

// selector returns the selector of a labelled app.
func (r Ref) selector() (string, bool) { return strings.CutPrefix(r.Name, names.LabelledApp) }

func (r Ref) checked() (Ref, error) {
	r.Namespace = cmp.Or(r.Namespace, "default")
	r.StateNamespace = cmp.Or(r.StateNamespace, r.Namespace)
	for _, namespace := range []string{r.Namespace, r.StateNamespace} {
		if problems := validation.IsDNS1123Label(namespace); len(problems) > 0 {
			return r, fmt.Errorf("%q is not a valid namespace: %s", namespace, problems[0])
		}
	}
	if text, labelled := r.selector(); labelled {
		if selector, err := labels.Parse(text); err != nil {
			return r, fmt.Errorf("the app's label selector: %w", err)
		} else if selector.Empty() {
			return r, errors.New("the app's label selector is empty, and would match every object")
		}
		return r, nil
	}
	r.Name = strings.TrimSuffix(r.Name, record.Suffix)
	if r.Name == "" {
		return r, errors.New("Expected app name to be non-empty")
	}
	if problems := validation.IsDNS1123Subdomain(r.Name); len(problems) > 0 {
		return r, fmt.Errorf("%q is not a valid app name: %s", r.Name, problems[0])
	}
	return r, nil
}

// App is a named set of objects in one cluster.
type App struct {
	client  *cluster.Client
	ref     Ref
	warn    warner
	secrets *redact.Known
}

// New returns an app on a connection of its own, without sending a request.
// warn, which may be nil, gets each warning once, and never concurrently. It gets
// the API server's too, unless config has a handler for them.
func New(config *rest.Config, ref Ref, warn func(string)) (*App, error) {
	conn, err := connection.New(config)
	if err != nil {
		return nil, err
	}
	return On(conn, ref, warn)
}

// On is New for a connection that several apps share.
func On(conn *connection.Connection, ref Ref, warn func(string)) (*App, error) {
	ref, err := ref.checked()
	if err != nil {
		return nil, err
	}
	a := newApp(ref, warn)
	client := (*cluster.Client)(conn)
	// Each app can then stop using a batch of shared reads, while the others go on.
	a.client = client.WithBatch(client.Batch()).WithWarnings(a.warn)
	return a, nil
}

func newApp(ref Ref, warn func(string)) *App {
	a, each := &App{ref: ref, secrets: redact.NewKnown(ref.Name, ref.Namespace, ref.StateNamespace)}, once(warn)
	a.warn = func(text string) { each(a.Redact(text)) }
	return a
}

func (a *App) connection() *connection.Connection { return (*connection.Connection)(a.client) }

func (a *App) notFound() error {
	return fmt.Errorf("App '%s' (namespace: %s) %w", a.ref.Name, a.ref.StateNamespace, ErrNotFound)
}

// user names the local account, which tells apart the people who share a user of the cluster.
func (a *App) user() string {
	name := "unknown"
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	if host, err := os.Hostname(); err == nil {
		name += "@" + host
	}
	if other := a.client.Impersonates(); other != "" {
		name += " as " + other
	}
	return name
}

type warner func(string)

func once(warn func(string)) warner {
	var mu sync.Mutex
	seen := map[string]bool{}
	return func(text string) {
		mu.Lock()
		defer mu.Unlock()
		if warn != nil && !seen[text] {
			seen[text] = true
			warn(text)
		}
	}
}

// HandleWarningHeader makes a warner a rest.WarningHandler.
func (w warner) HandleWarningHeader(_ int, _, text string) { w(text) }

func (w warner) err(err error) { w(err.Error()) }
