package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/deployer/deployer/internal/manifest"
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

// IsGone reports whether the object that a request named, by name or by uid, no longer exists.
func IsGone(err error) bool {
	return errors.Is(err, errKindRemoved) || !IsDeniedByAdmission(err) &&
		(apierrors.IsNotFound(err) || mentions(err, "uid mismatch", "Precondition failed: UID", "UID in the precondition", "metadata.uid: Invalid value"))
}

// IsDeniedByAdmission reports whether a webhook or an admission policy denied a write.
func IsDeniedByAdmission(err error) bool {
	return mentions(err, "denied the request", "denied request")
}

// IsFieldConflict reports whether an apply would change another manager's field.
func IsFieldConflict(err error) bool {
	return apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict)
}

// IsWebhookDown reports whether an admission or conversion webhook did not answer.
func IsWebhookDown(err error) bool {
	return mentions(err, "failed calling webhook", "conversion webhook for")
}

// IsExtensionDown reports whether a custom kind cannot be read because its conversion
// webhook or aggregated API server is down. A deploy may be what repairs that.
func IsExtensionDown(kind schema.GroupKind, err error) bool {
	// The server answers 429 for as long as it cannot fill its cache of the kind.
	return !manifest.BuiltIn(kind.Group) && !IsDeniedByAdmission(err) &&
		(IsWebhookDown(err) || apierrors.IsServiceUnavailable(err) || mentions(err, "storage is (re)initializing"))
}

// IsMalformed reports whether the server could not fit an object to its schema.
func IsMalformed(err error) bool {
	return mentions(err, "failed to create typed patch object", "strict decoding error", "cannot be handled as a")
}

// IsRefusal reports whether validation or admission rejected a request, so that repeating it would not help.
func IsRefusal(err error) bool {
	return Status(err).Code != 0 && !IsTransient(err) && !IsDenied(err) && !IsWebhookDown(err) && !IsStale(err) &&
		!apierrors.IsUnauthorized(err)
}

func isQuotaRace(err error) bool {
	return mentions(err, "Operation cannot be fulfilled on resourcequotas", "status unknown for quota")
}

// IsTransient reports whether the server or the way to it has failed, so that the
// same request may work later. The client returns such an error once its retries are used up.
func IsTransient(err error) bool {
	code := Status(err).Code
	switch {
	case err == nil:
		return false
	case code == 0:
		return errors.Is(err, errBadAnswer) || isUnreachable(err) || isBrokenConnection(err)
	case IsWebhookDown(err), IsMalformed(err), IsDeniedByAdmission(err), isTooLarge(err),
		mentions(err, "failed to create typed live object", "request to convert CR"):
		return false
	}
	return code == http.StatusTooManyRequests || code == http.StatusRequestTimeout || code >= http.StatusInternalServerError || isQuotaRace(err)
}

// isTooLarge recognises etcd's size limits, which the server reports as a 500.
func isTooLarge(err error) bool {
	return mentions(err, "etcdserver: request is too large", "trying to send message larger than max")
}

func isUnreachable(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && (failed.Op == "dial" || failed.Op == "proxyconnect") || utilnet.IsTimeout(err) || errors.Is(err, errNoAnswer)
}

func isBrokenConnection(err error) bool {
	// Each system has its own numbers for a reset or an aborted connection, and client-go knows only those of Unix.
	if failed, ok := errors.AsType[*net.OpError](err); ok && (failed.Op == "read" || failed.Op == "write") {
		return true
	}
	return utilnet.IsProbableEOF(err) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.EPIPE) ||
		utilnet.IsConnectionReset(err) || utilnet.IsHTTP2ConnectionLost(err) || strings.Contains(err.Error(), "stream error")
}

func mentions(err error, phrases ...string) bool {
	message := Status(err).Message
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

// ServerError quotes the API server's answer.
type ServerError struct{ quote error }

func (e ServerError) Error() string { return e.quote.Error() }
func (e ServerError) Unwrap() error { return e.quote }

// Says prefixes an error with "API server says" and adds its reason, if it is a Status from the server.
func Says(err error) error {
	if status := Status(err); status.Code != 0 {
		return ServerError{fmt.Errorf("API server says: %w (reason: %s)", err, cmp.Or(string(status.Reason), http.StatusText(int(status.Code))))}
	}
	return err
}
