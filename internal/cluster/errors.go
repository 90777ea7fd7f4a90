package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Status returns the API server's answer behind an error; zero if it has none.
func Status(err error) metav1.Status {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		return status.Status()
	}
	return metav1.Status{}
}

// An admission webhook may deny a request with any status code, so the
// functions below also look at the message.

var deniedByRBAC = regexp.MustCompile(`User ".*" cannot \w+ (resource|path)`)

// IsDenied reports whether the user lacks a permission.
func IsDenied(err error) bool {
	return apierrors.IsForbidden(err) && deniedByRBAC.MatchString(Status(err).Message)
}

// IsStale reports whether a write named an old resourceVersion.
func IsStale(err error) bool {
	return apierrors.IsConflict(err) && mentions(err, "the object has been modified", "ResourceVersion in ") && !isQuotaRace(err)
}

// IsGone reports whether the object that a write named by uid no longer exists.
func IsGone(err error) bool {
	return apierrors.IsNotFound(err) || mentions(err, "uid mismatch", "Precondition failed: UID", "UID in the precondition", "metadata.uid: Invalid value")
}

// IsFieldConflict reports whether an apply would change another manager's field.
func IsFieldConflict(err error) bool {
	return apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict)
}

// IsWebhookDown reports whether an admission or conversion webhook did not answer.
func IsWebhookDown(err error) bool {
	return mentions(err, "failed calling webhook", "conversion webhook for")
}

// IsMalformed reports whether the server could not fit an object to its schema.
func IsMalformed(err error) bool {
	return mentions(err, "failed to create typed patch object", "strict decoding error", "cannot be handled as a")
}

// IsRefusal reports whether validation or admission rejected a request, so that repeating it would not help.
func IsRefusal(err error) bool {
	return Status(err).Code != 0 && !isTransient(err) && !IsDenied(err) && !IsWebhookDown(err) && !IsStale(err) &&
		!apierrors.IsUnauthorized(err)
}

func isQuotaRace(err error) bool {
	return mentions(err, "Operation cannot be fulfilled on resourcequotas", "status unknown for quota")
}

func isTransient(err error) bool {
	code := Status(err).Code
	switch {
	case code == 0:
		return utilnet.IsProbableEOF(err) || errors.Is(err, io.ErrUnexpectedEOF) || utilnet.IsConnectionReset(err) ||
			utilnet.IsConnectionRefused(err) || utilnet.IsHTTP2ConnectionLost(err) || utilnet.IsTimeout(err) ||
			strings.Contains(err.Error(), "stream error")
	case IsWebhookDown(err), IsMalformed(err), mentions(err, "denied the request", "failed to create typed live object", "request to convert CR"):
		return false
	}
	return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError || isQuotaRace(err)
}

func mentions(err error, phrases ...string) bool {
	message := Status(err).Message
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

// retry repeats a request through transient errors for about six seconds.
// client-go's retry.OnError cannot be cancelled, and wait's loops drop the last error.
func (c *Client) retry(ctx context.Context, attempt func() error) error {
	backoff := wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 7}
	for {
		err := attempt()
		if err == nil || ctx.Err() != nil || backoff.Steps == 0 || !isTransient(err) || c.neverReached(err) {
			return err
		}
		if err := Sleep(ctx, backoff.Step()); err != nil {
			return err
		}
	}
}

// neverReached tells a wrong address, which should fail at once, from a server that is restarting.
func (c *Client) neverReached(err error) bool {
	return !c.transport.reached.Load() && (utilnet.IsConnectionRefused(err) || utilnet.IsTimeout(err))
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

// Says marks an error as the API server's own answer, if it is one.
func Says(err error) error {
	if status := Status(err); status.Code != 0 {
		return fmt.Errorf("API server says: %w (reason: %s)", err, cmp.Or(string(status.Reason), http.StatusText(int(status.Code))))
	}
	return err
}
