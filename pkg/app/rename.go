package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/record"
)

// Rename moves the app's record and history to another name or namespace. Its objects stay as they are.
func (a *App) Rename(ctx context.Context, to Ref, options PlanOptions, applyOptions ApplyOptions) error {
	to, err := Ref{Name: cmp.Or(to.Name, a.ref.Name), Namespace: cmp.Or(to.StateNamespace, to.Namespace, a.ref.StateNamespace)}.checked()
	if err != nil {
		return err
	}
	r, err := newRequest(options, time.Now())
	if err != nil {
		return err
	}
	state, err := a.existingState(ctx, "")
	if errors.Is(err, ErrNotFound) {
		return a.finishRename(ctx, to, r, applyOptions)
	} else if err != nil {
		return err
	}
	if _, labelled := to.selector(); labelled || state.store == nil {
		return errors.New("a labelled app has no record to rename")
	}
	return a.renameRecord(ctx, state, to, r, applyOptions)
}

func (a *App) renameRecord(ctx context.Context, state *state, to Ref, r *request, applyOptions ApplyOptions) error {
	if err := a.mayMoveState(ctx, state, to.StateNamespace); err != nil {
		return err
	}
	target, err := record.Find(ctx, a.client, to.StateNamespace, to.Name)
	if err != nil {
		return err
	}
	// A rename that was killed halfway has left the record under both names.
	halfway := target.Record != nil && target.Record.Selector() == state.Record.Selector() && !target.Record.Lock.HeldAt(a.client.Now()) &&
		(to.Name != a.ref.Name || to.StateNamespace != a.ref.StateNamespace)
	if target.Record != nil && !halfway {
		return fmt.Errorf("App '%s' (namespace: %s) already exists", to.Name, to.StateNamespace)
	}
	name := to.Name
	if target.PlainTaken || r.suffixRecordName || strings.HasSuffix(state.Record.ConfigMap.GetName(), record.Suffix) {
		name += record.Suffix
	}

	s, ctx, err := a.lock(ctx, toRename, state, r, applyOptions, noEdit)
	if err != nil {
		return err
	}
	if halfway {
		_, err = s.client.Delete(ctx, target.Record.ConfigMap)
	}
	if err == nil {
		err = s.relocate(ctx, to.StateNamespace, name)
	}
	return cmp.Or(err, s.release(ctx, noEdit))
}

// finishRename completes a rename that was killed after it had deleted the old record.
func (a *App) finishRename(ctx context.Context, to Ref, r *request, options ApplyOptions) error {
	renamed := *a
	renamed.ref = to
	state, err := renamed.readState(ctx, "", r.now)
	if err != nil {
		return err
	}
	if namespace, name, _ := state.Record.OtherName(); namespace != a.ref.StateNamespace || name != a.ref.Name {
		return a.notFound()
	}
	s, ctx, err := renamed.lock(ctx, toRename, state, r, options, noEdit)
	if err != nil {
		return err
	}
	return cmp.Or(s.dropOtherCopy(ctx), s.release(ctx, noEdit))
}

func (a *App) mayMoveState(ctx context.Context, s *state, namespace string) error {
	if hasRevisions := s.Record.Mode != "" && !s.Record.Stateless; hasRevisions && s.storeDenied {
		return fmt.Errorf("you may not read Secrets in namespace %s, so the app's revisions would be left behind", a.ref.StateNamespace)
	}
	if found, err := a.client.Get(ctx, cluster.Ref{Kind: cluster.Namespaces, Name: namespace}); found == nil && err == nil {
		return fmt.Errorf("namespaces %q not found: create it first", namespace)
	}
	return nil
}
