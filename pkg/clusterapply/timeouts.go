package clusterapply

import (
	"context"
	"fmt"
	"time"
)

// replaceGrace is how long a replacement still waits for its old object to go
// after another step has failed, so that it does not leave the object deleted.
const replaceGrace = 3 * time.Second

// withObjectTimeout bounds one wait for the step's object.
func (w *worker) withObjectTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if w.ObjectTimeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, w.ObjectTimeout, fmt.Errorf("Errored: Resource timed out waiting after %s", w.ObjectTimeout))
}

// withReplaceGrace returns a context that ends replaceGrace after another step has failed.
func (w *worker) withReplaceGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(w.stopped, func() { time.AfterFunc(replaceGrace, func() { cancel(errStopped) }) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// withinRetryTimeout bounds a write, with all of the client's own retries.
func (w *worker) withinRetryTimeout(ctx context.Context, write func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, w.RetryTimeout)
	defer cancel()
	err := write(bounded)
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("Timed out waiting after %s for the API server's answer", w.RetryTimeout)
	}
	return err
}
