package diff

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

func (f *Factory) planCreate(ctx context.Context, c *Change) error {
	c.Op, c.Strategy = Create, Strategy(manifest.Annotation(c.Desired, names.CreateStrategy))
	desired, err := f.withCreateOnlyValues(c.Desired, c.input.Predecessor)
	if err != nil {
		return err
	}
	if c.write, err = f.mode.createRequests(ctx, c, desired); err != nil {
		return err
	}
	c.After = f.view(c.write.Body)
	if c.input.Predecessor != nil {
		c.Before = f.predecessor(ctx, c)
	}
	switch {
	case c.Live != nil:
		c.Accuracy = Unverified
		c.Notes = append(c.Notes, "it is being deleted, and is created again once it is gone")
		return nil
	case c.input.upcoming.lacksKindOrName(c.Desired):
		c.Accuracy = Unverified
		return f.checkAgainstCRD(ctx, c)
	}
	return f.mode.checkCreate(ctx, c)
}

// dryRunCreate returns what the server would create, or nil where it cannot say yet.
func (f *Factory) dryRunCreate(ctx context.Context, c *Change) (*resources.Object, error) {
	if upcoming := c.input.upcoming; upcoming.lacksNamespace(c.Desired) {
		c.Accuracy = Unverified
		if upcoming.redefines(manifest.Kind(c.Desired)) {
			return nil, f.checkAgainstCRD(ctx, c)
		}
		return nil, f.checkInDefaultNamespace(ctx, c)
	}
	result, err := f.dryRun(ctx, c, c.write)
	switch {
	case f.markInconclusive(c, err):
		return nil, f.checkAgainstCRD(ctx, c)
	case apierrors.IsAlreadyExists(err) || cluster.IsFieldConflict(err):
		return nil, nil // it has appeared since it was looked up; the create strategy decides at the write
	}
	return result, cluster.Says(err)
}

// checkInDefaultNamespace validates an object whose namespace does not exist yet, by a dry run in
// the namespace "default". Only mistakes that would be wrong in any namespace count.
func (f *Factory) checkInDefaultNamespace(ctx context.Context, c *Change) error {
	elsewhere := *c.write
	elsewhere.Body = manifest.Shallow(c.write.Body)
	elsewhere.Body.SetNamespace(metav1.NamespaceDefault)
	_, err := f.dryRun(ctx, c, &elsewhere)
	if elsewhere.Apply && err != nil && !cluster.IsMalformed(err) {
		// The apply may have merged with an unrelated object of that name; a post does not.
		elsewhere.Apply = false
		_, err = f.dryRun(ctx, c, &elsewhere)
	}
	if cluster.IsMalformed(err) || apierrors.IsInvalid(err) && len(refusedFields(err)) > 0 {
		return cluster.Says(err)
	}
	return nil
}

// checkAgainstCRD finds misspelt fields and wrong types in an object whose CRD
// the server has yet to see.
func (f *Factory) checkAgainstCRD(ctx context.Context, c *Change) error {
	if !c.input.upcoming.redefines(manifest.Kind(c.Desired)) {
		return nil
	}
	schema, err := f.schema(ctx, c)
	if err != nil {
		return err
	}
	if _, err = schema.Fields(c.Desired); err == nil {
		return f.checkPrunedByNewCRD(c)
	}
	err = fmt.Errorf("%w: %w", errInvalidForCRD, err)
	if f.mode.allowsUnknownFields() {
		f.options.Warn(locate(c.Desired, err).Error())
		return nil
	}
	return err
}
