package cluster

import (
	"context"
	"errors"

	"k8s.io/client-go/util/workqueue"
)

// Each runs do for every item, up to Concurrency at once, and returns all the
// errors in the order of the items. No item is skipped, so a caller never takes
// an unfilled result for an empty one.
func Each[T any](items []T, do func(i int, item T) error) error {
	errs := make([]error, len(items))
	workqueue.ParallelizeUntil(context.Background(), Concurrency, len(items), func(i int) { errs[i] = do(i, items[i]) })
	return errors.Join(errs...)
}

// First returns the first of the errors that Each joined, for when they all have one cause.
func First(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()[0]
	}
	return err
}

// UntilOutage returns a context for many requests, and a function that ends it
// if it is given a transient error. Without that, each further request would go
// through its own retries and timeouts before the first failure is reported.
func UntilOutage(ctx context.Context) (_ context.Context, note func(error), stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	note = func(err error) {
		if IsTransient(err) {
			cancel(err)
		}
	}
	return ctx, note, func() { cancel(nil) }
}
