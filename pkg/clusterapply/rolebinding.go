package clusterapply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// A RoleBinding's role cannot change, so the binding is deleted and created again. In
// between, its subjects would have lost their permissions, and if the user is one of
// them the create would be refused. A copy of the old binding covers that time.
//
// The copy carries the app's label and an identity, so if it is left behind the next deploy prunes it.

func bindingCopy(live *resources.Object) *resources.Object {
	copied := manifest.Empty(live.GroupVersionKind(), live.GetNamespace(), live.GetName()+"-while-replaced")
	copied.Object["roleRef"], copied.Object["subjects"] = live.Object["roleRef"], live.Object["subjects"]
	copied.SetLabels(live.GetLabels())
	manifest.SetAnnotation(copied, names.Identity, manifest.Identity(copied))
	return copied
}

// keepBindingInForce creates the copy of a binding that is about to be replaced.
func (w *worker) keepBindingInForce(ctx context.Context, live *resources.Object) (err error) {
	if !manifest.IsRoleBinding(manifest.Kind(live)) || w.bindingCopy != nil {
		return nil
	}
	w.bindingCopy, err = w.client.Create(ctx, bindingCopy(live), cluster.Write{Manager: w.FieldManager})
	// The server lets nobody grant what they do not hold. Such a user is no subject of the binding, and needs no copy.
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (w *worker) deleteBindingCopy(ctx context.Context) error {
	if w.bindingCopy == nil {
		return nil
	}
	_, err := w.client.Delete(ctx, w.bindingCopy)
	return deleteError(w.bindingCopy, err)
}
