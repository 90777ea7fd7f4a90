package cluster

import (
	"errors"
	"sync"
)

// Each runs do for every item, as many at once as the client has room for,
// and returns all the errors in the order of the items.
func Each[T any](items []T, do func(i int, item T) error) error {
	errs := make([]error, len(items))
	next := make(chan int, len(items))
	for i := range items {
		next <- i
	}
	close(next)
	var workers sync.WaitGroup
	for range min(Concurrency, len(items)) {
		workers.Go(func() {
			for i := range next {
				errs[i] = do(i, items[i])
			}
		})
	}
	workers.Wait()
	return errors.Join(errs...)
}

// First returns the first of the errors that Each joined, for when they all have one cause.
func First(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()[0]
	}
	return err
}
