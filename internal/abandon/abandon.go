// Package abandon stops waiting for work that cannot be cancelled.
package abandon

import "context"

// Run returns the result of work, or the cause if ctx ends first. The work then goes on.
func Run[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
