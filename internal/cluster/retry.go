package cluster

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

// retry repeats a request through transient errors: seven times in about six
// seconds, and more often where the server asks for that with Retry-After. No
// attempt starts later than twice the request timeout after the first.
//
// client-go's retry.OnError cannot be cancelled, and wait's loops drop the last error.
func (c *Client) retry(ctx context.Context, call *call, attempt func(context.Context) error) error {
	backoff := wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 7}
	deadline := time.Now().Add(2 * c.transport.timeout)
	for {
		err := attemptOnce(ctx, call, attempt)
		if err == nil || ctx.Err() != nil || !IsTransient(err) || c.neverReached(err) {
			return err
		}
		pause := time.Duration(call.retryAfter.Swap(0))
		if pause <= 0 {
			if backoff.Steps == 0 {
				return err
			}
			pause = backoff.Step()
		}
		if time.Until(deadline) < pause {
			return err
		}
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// attemptOnce sends a request, and repeats it only after a 401. On a 401 client-go fetches new credentials, but does
// not send the request again.
func attemptOnce(ctx context.Context, call *call, attempt func(context.Context) error) error {
	ctx = context.WithValue(ctx, callKey{}, call)
	err := attempt(ctx)
	if apierrors.IsUnauthorized(err) {
		err = attempt(ctx)
	}
	if refused, ok := errors.AsType[writeCheckError](err); ok {
		return refused.error
	}
	return err
}

// neverReached reports whether the server is unreachable and has never answered. That suggests a wrong address, which
// should fail at once, and not a restart.
func (c *Client) neverReached(err error) bool {
	return !c.transport.reached.Load() && isUnreachable(err)
}

// Sleep waits for a while, or returns why the context ended. The loops in
// apimachinery's wait return ctx.Err(), which loses that cause.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
