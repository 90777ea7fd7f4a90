package planning

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/normalize"
	"github.com/deployer/deployer/internal/order"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

func (f *Factory) planCreate(ctx context.Context, c *Change) (err error) {
	c.Op, c.Strategy = diff.Create, diff.Strategy(manifest.Annotation(c.Desired, names.CreateStrategy))
	if c.Write, err = f.creation(ctx, c, c.Desired); err != nil {
		return err
	}
	c.After = f.view(c.Write.Body)
	upcoming := c.input.Upcoming
	switch {
	case c.Live != nil:
		c.Accuracy = diff.Unverified
		c.Notes = append(c.Notes, "it is being deleted, and is created again once it is gone")
		return nil
	case upcoming.LacksPlace(c.Desired):
		c.Accuracy = diff.Unverified
		return f.checkAgainstCRD(ctx, c)
	case f.mode != diff.SSA && decodesStrictly(c.Desired) && (f.settings.Lenient || hasPlainMetadata(c.Desired)):
		return nil
	case upcoming.LacksNamespace(c.Desired):
		c.Accuracy = diff.Unverified
		if upcoming.Redefines(manifest.Kind(c.Desired)) {
			return f.checkAgainstCRD(ctx, c)
		}
		return f.checkElsewhere(ctx, c)
	}

	result, err := f.dryRun(ctx, c, c.Write)
	if f.excuse(c, err) {
		return f.checkAgainstCRD(ctx, c)
	}
	// kapp asks no webhook beforehand, so its apps may rely on one that wants a sibling to exist first.
	if f.mode != diff.SSA && f.settings.Lenient && strings.Contains(cluster.Status(err).Message, "denied the request") {
		c.Accuracy = diff.Unverified
		return nil
	}
	// An object that appeared since the listing is for the create strategy to deal with.
	if apierrors.IsAlreadyExists(err) || cluster.IsFieldConflict(err) {
		return nil
	} else if err != nil {
		return cluster.Says(err)
	}
	if f.mode == diff.SSA {
		c.After = f.view(result)
		normalize.MaskInvented(c.After, c.Desired)
	}
	return nil
}

// creation returns the request that creates an object from a manifest.
func (f *Factory) creation(ctx context.Context, c *Change, desired *resources.Object) (*write.Requests, error) {
	requests := &write.Requests{Apply: f.mode == diff.SSA, New: true, Options: f.writeOptions()}
	var err error
	if f.mode == diff.SSA {
		requests.Body, err = f.applyBody(ctx, c, desired)
	} else {
		requests.Body, err = withBookkeeping(f.view(desired), f.view(c.Desired))
	}
	return requests, err
}

// excuse reports whether a dry run's failure says nothing against the change,
// and if so marks how far its diff can be trusted.
func (f *Factory) excuse(c *Change, err error) bool {
	switch {
	case cluster.IsDenied(err):
		c.Accuracy = diff.Approximate
	// Without SSA nothing needs the dry run, and the write waits for a webhook as kapp's does.
	case c.input.Upcoming.Explains(c.Desired, err), f.mode != diff.SSA && cluster.IsWebhookDown(err), f.awaitsAddress(c, err):
		c.Accuracy = diff.Unverified
	default:
		return false
	}
	return true
}

// awaitsAddress reports whether a port or address is taken, and a change rule lets a prune go first.
func (f *Factory) awaitsAddress(c *Change, err error) bool {
	if !strings.Contains(cluster.Status(err).Message, "is already allocated") {
		return false
	}
	_, rules, _ := f.config.Ordering(c.Desired)
	return slices.ContainsFunc(rules, func(r order.Rule) bool { return r.Op == order.Upsert && !r.Before && r.TargetOp == order.Delete })
}

// dryRun is strict even for a lenient plan, which then warns and goes on.
func (f *Factory) dryRun(ctx context.Context, c *Change, requests *write.Requests) (*resources.Object, error) {
	strict := *requests
	strict.Options.Strict = true
	result, err := strict.DryRun(ctx, f.client)
	if f.mode == diff.SSA || !f.settings.Lenient || !cluster.IsMalformed(err) || c.input.Settling || c.input.Upcoming.Explains(c.Desired, err) {
		return result, err
	}
	result, lenientErr := requests.DryRun(ctx, f.client)
	if !cluster.IsMalformed(lenientErr) {
		f.settings.Warn(locate(c.Desired, err).Error())
	}
	return result, lenientErr
}

// decodesStrictly reports whether a manifest fits a type that client-go knows.
// One that does not needs a dry run, since the server may be newer.
func decodesStrictly(o *resources.Object) bool {
	typed, err := scheme.Scheme.New(o.GroupVersionKind())
	return err == nil && runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(o.Object, typed, true) == nil
}

// hasPlainMetadata reports whether every kind would accept a manifest's name,
// labels and annotations. Some kinds allow more, so any other needs a dry run.
func hasPlainMetadata(o *resources.Object) bool {
	const longestCronJobName = 52
	return len(o.GetName()) <= longestCronJobName &&
		len(validation.ValidateObjectMetaAccessor(o, o.GetNamespace() != "", validation.NameIsDNS1035Label, field.NewPath("metadata"))) == 0
}

// checkElsewhere validates an object whose namespace does not exist yet by a
// dry run in one that does. Only what would be wrong anywhere counts.
func (f *Factory) checkElsewhere(ctx context.Context, c *Change) error {
	elsewhere := *c.Write
	elsewhere.Body = manifest.Shallow(c.Write.Body)
	elsewhere.Body.SetNamespace(metav1.NamespaceDefault)
	_, err := f.dryRun(ctx, c, &elsewhere)
	if elsewhere.Apply && err != nil && !cluster.IsMalformed(err) {
		// The apply may have met a namesake.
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
	if !c.input.Upcoming.Redefines(manifest.Kind(c.Desired)) {
		return nil
	}
	schema, err := f.schema(ctx, c)
	if err != nil {
		return err
	}
	if _, err = schema.Fields(c.Desired); err == nil {
		return nil
	}
	err = fmt.Errorf("%w: %w", errMisfit, err)
	if f.mode != diff.SSA && f.settings.Lenient {
		f.settings.Warn(locate(c.Desired, err).Error())
		return nil
	}
	return err
}
