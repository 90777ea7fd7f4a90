package state

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/record"
)

// Rename moves the state to another name or namespace. suffixed keeps the plain name free for an ordinary ConfigMap.
func (a App) Rename(ctx context.Context, from *State, to App, suffixed bool, options LockOptions) error {
	if err := a.mayMoveState(ctx, from, to.Namespace); err != nil {
		return err
	}
	target, err := record.Find(ctx, a.Client, to.Namespace, to.Name)
	if err != nil {
		return err
	}
	// A rename that was killed halfway has left the record under both names.
	halfway := target.Record != nil && target.Record.Selector() == from.Record.Selector() && !target.Record.Lock.HeldAt(a.Client.Now()) &&
		(to.Name != a.Name || to.Namespace != a.Namespace)
	if target.Record != nil && !halfway {
		return fmt.Errorf("App '%s' (namespace: %s) already exists", to.Name, to.Namespace)
	}
	name := to.Name
	if target.PlainTaken || suffixed || strings.HasSuffix(from.Record.ConfigMap.GetName(), record.Suffix) {
		name += record.Suffix
	}

	s, ctx, err := a.Lock(ctx, from, options, NoEdit)
	if err != nil {
		return err
	}
	if halfway {
		_, err = s.Client.Delete(ctx, target.Record.ConfigMap)
	}
	if err == nil {
		err = s.Relocate(ctx, to.Namespace, name)
	}
	return cmp.Or(err, s.Release(ctx, NoEdit))
}

// FinishRename completes a rename that was killed after it had deleted the old record.
func (a App) FinishRename(ctx context.Context, to App, options LockOptions) error {
	renamed, err := to.Read(ctx, "", time.Now())
	if err != nil {
		return err
	}
	if namespace, name, _ := renamed.Record.OtherName(); namespace != a.Namespace || name != a.Name {
		return options.IfGone
	}
	s, ctx, err := to.Lock(ctx, renamed, options, NoEdit)
	if err != nil {
		return err
	}
	return cmp.Or(s.DropOtherCopy(ctx), s.Release(ctx, NoEdit))
}

func (a App) mayMoveState(ctx context.Context, s *State, namespace string) error {
	if hasRevisions := s.Record.Mode != "" && !s.Record.Stateless; hasRevisions && s.StoreDenied {
		return fmt.Errorf("you may not read Secrets in namespace %s, so the app's revisions would be left behind", a.Namespace)
	}
	if found, err := a.Client.Get(ctx, cluster.Ref{Kind: cluster.Namespaces, Name: namespace}); found == nil && err == nil {
		return fmt.Errorf("namespaces %q not found: create it first", namespace)
	}
	return nil
}
