package history

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"path"
	"time"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/resources"
)

// Run is what one deploy or rollback of a project did on one cluster. It is stored, so the JSON names are fixed.
type Run struct {
	// Origin's Run is the id, which is the same on all clusters.
	Origin
	Time   time.Time `json:"time"`
	User   string    `json:"user"`
	Result Result    `json:"result"`
	// TakesBack are the ids of the runs that a rollback undoes, oldest first.
	TakesBack []string `json:"takesBack,omitempty"`
	// Apps are those that it changed. Until it ends, they are those that it is to change.
	Apps []RunApp `json:"apps"`

	// Namespace holds the run's Secret.
	Namespace string `json:"-"`
	// Unreadable is set for a listed run of which nothing else is known.
	Unreadable error `json:"-"`
}

// Change is what a run did to an app.
type Change string

// The changes.
const (
	Added   Change = "added"
	Updated Change = "updated"
	Removed Change = "removed"
)

// RunApp is one app of a run, with what it takes to bring it back to how it was.
type RunApp struct {
	Context        string `json:"context"`
	Name           string `json:"name"`
	Namespace      string `json:"namespace"`
	StateNamespace string `json:"stateNamespace"`
	Change         Change `json:"change"`
	// Before is the app's newest revision before the run, or 0 if none tells how it was.
	Before int `json:"before,omitempty"`
	// Needs are those that it had before the run, and RenamedFrom the name that it had, as NAMESPACE/NAME.
	Needs       []string `json:"needs,omitempty"`
	RenamedFrom string   `json:"renamedFrom,omitempty"`
	// Taken are the keys of the objects that existed before the run made them the app's.
	Taken []string `json:"taken,omitempty"`
	// Kept is where the revisions of a removed app are.
	Kept Kept `json:"kept,omitzero"`
}

// Runs is the runs of one environment of a project, on one cluster.
type Runs struct {
	Conn                 *connection.Connection
	Project, Environment string
	// Instance is empty in an environment that has none.
	Instance string
}

func (rs Runs) place() record.Membership {
	return record.Membership{Project: rs.Project, Environment: rs.Environment, Instance: rs.Instance}
}

func (rs Runs) store(run Run) *Store {
	return NewStore(rs.Conn, run.Namespace, hashedKey("run", rs.Project, path.Join(rs.Environment, rs.Instance), run.Run))
}

func hashedKey(kind string, parts ...string) string {
	return fmt.Sprintf("%s-%.10x", kind, sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// Save stores a run in its Namespace. replacing says that it probably exists.
func (rs Runs) Save(ctx context.Context, run Run, replacing bool) error {
	s := rs.store(run)
	return s.save(ctx, s.name("run"), rs.place().Labels(), map[string]string{}, run, replacing)
}

// List returns the runs that are stored in a namespace, or in all if it is empty, in no order.
func (rs Runs) List(ctx context.Context, namespace string) (runs []Run, _ error) {
	list, err := (*cluster.Client)(rs.Conn).List(ctx, cluster.Query{Kind: cluster.Secrets, Namespace: namespace, Labels: rs.place().Selector(), Fields: "type=" + secretType})
	for _, secret := range list.Items {
		s := NewStore(rs.Conn, secret.GetNamespace(), manifest.Label(secret, appLabel))
		if secret.GetName() != s.name("run") {
			continue
		}
		run := Run{Namespace: secret.GetNamespace()}
		if err := s.unpackListed(ctx, secret, &run); err != nil {
			run.Unreadable = fmt.Errorf("the run in Secret %s/%s cannot be read: %w", secret.GetNamespace(), secret.GetName(), err)
		}
		runs = append(runs, run)
	}
	return runs, err
}

// unpackListed sends no request for a blob of one part.
func (s *Store) unpackListed(ctx context.Context, first *resources.Object, into any) error {
	var packed []byte
	count, err := partCount(first)
	if count == 1 {
		packed, err = base64.StdEncoding.DecodeString(manifest.String(first.Object, "data", dataKey))
	} else if count > 1 {
		_, packed, err = s.load(ctx, first.GetName())
	}
	if err != nil {
		return err
	}
	return unpack(packed, into)
}

// Delete deletes a run, and first the revisions that it keeps, which nothing else would lead to.
func (rs Runs) Delete(ctx context.Context, run Run) error {
	for _, a := range run.Apps {
		if a.Kept.Key != "" {
			if err := a.Kept.Store(rs.Conn).Clear(ctx); err != nil {
				return err
			}
		}
	}
	return rs.store(run).Clear(ctx)
}
