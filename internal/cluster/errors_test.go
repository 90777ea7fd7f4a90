package cluster

import (
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestAResetOnWindowsIsTransient(t *testing.T) {
	const wsaeconnreset = syscall.Errno(10054)
	require.True(t, IsTransient(&url.Error{Op: "Get", Err: &net.OpError{Op: "read", Err: os.NewSyscallError("wsarecv", wsaeconnreset)}}))
	require.False(t, IsTransient(&url.Error{Op: "Get", Err: &net.OpError{Op: "remote error", Err: errors.New("tls: bad certificate")}}))
}

func TestErrorsAreToldApart(t *testing.T) {
	answer := func(code int32, message string) error {
		return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: message}}
	}
	classes := map[string]func(error) bool{
		"transient": IsTransient, "denied": IsDenied, "stale": IsStale, "refusal": IsRefusal, "webhook down": IsWebhookDown,
	}
	for err, class := range map[error]string{
		io.ErrUnexpectedEOF:                  "transient",
		answer(429, "too many requests"):     "transient",
		answer(500, "etcdserver: no leader"): "transient",
		answer(409, `Operation cannot be fulfilled on resourcequotas "q": the object has been modified`): "transient",
		answer(409, `Operation cannot be fulfilled on configmaps "a": the object has been modified`):     "stale",
		answer(403, `User "a" cannot create resource "secrets"`):                                         "denied",
		answer(403, `exceeded quota`):                           "refusal",
		answer(500, `admission webhook "w" denied the request`): "refusal",
		answer(500, `failed calling webhook "w"`):               "webhook down",
		answer(500, "etcdserver: request is too large"):         "refusal",
		errors.New("something else"):                            "",
	} {
		for name, is := range classes {
			require.Equal(t, name == class, is(err), "%s: %v", name, err)
		}
	}
}

func TestADenialWithCode503IsNoOutage(t *testing.T) {
	widget := schema.GroupKind{Group: "example.com", Kind: "Widget"}
	require.True(t, IsExtensionDown(widget, apierrors.NewServiceUnavailable("the server is currently unable to handle the request")))
	require.False(t, IsExtensionDown(widget, apierrors.NewServiceUnavailable(`admission webhook "w" denied the request: change freeze`)))
}
