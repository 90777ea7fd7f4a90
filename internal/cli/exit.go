package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/deployer/deployer/internal/cluster"
)

var errClosedPipe = errors.New("the output's pipe was closed")

// exitClosedPipe is what a shell reports for a process that SIGPIPE has ended.
const exitClosedPipe = 141

// exitStatus ends a command that worked with a code other than 0. Its message may be empty.
type exitStatus struct {
	code    int
	message string
}

func (e exitStatus) Error() string { return e.message }

// kappExit is the error of --diff-exit-status and --apply-exit-status.
func kappExit(doing, noun string, changed bool) exitStatus {
	code := 3
	if !changed {
		code, noun = 2, "no "+noun
	}
	return exitStatus{code, fmt.Sprintf("Exiting after %s with %s (exit status %d)", doing, noun, code)}
}

// failure is the error of an apply or a status. explain prints its causes, and what became of the steps or apps.
type failure struct {
	error
	explain func()
}

func (f failure) Unwrap() error { return f.error }

// finish prints the error, if any, and returns the exit code.
func (s *session) finish(ctx context.Context, err error) int {
	// A closed pipe, as in "deployer logs | head", ends the command silently, unless it interrupted an apply.
	if _, applying := errors.AsType[failure](err); !applying && errors.Is(context.Cause(ctx), errClosedPipe) &&
		(errors.Is(err, errClosedPipe) || errors.Is(err, context.Canceled)) {
		err = exitStatus{code: exitClosedPipe}
	}
	code := 0
	if status, ok := errors.AsType[exitStatus](err); ok {
		if code = status.code; status.message != "" {
			s.ui.Error(status)
		}
	} else if err != nil {
		code = 1
		s.report(ctx, err)
	}
	if err := s.ui.Close(); errors.Is(err, syscall.EPIPE) {
		if code == 1 {
			return code
		}
		return exitClosedPipe
	} else if err != nil {
		s.ui.Error(fmt.Errorf("writing the output: %w", err))
		_ = s.ui.Close() // Only stderr is left to try.
		return 1
	}
	return code
}

func (s *session) report(ctx context.Context, err error) {
	failed, applying := errors.AsType[failure](err)
	// A project's errors already name their cluster, and this session has no host to advise about.
	ofProject := s.project.clusters != nil && s.config == nil
	if s.explain && !applying && ctx.Err() != nil {
		err = fmt.Errorf("Stopped: %w", context.Cause(ctx))
	} else if s.explain && !ofProject {
		err = withAdvice(err, cmp.Or(s.config, &rest.Config{}).Host, applying)
	}
	s.ui.Error(errors.New(s.secrets.text(err.Error())))
	if applying && (s.explain || ofProject) {
		failed.explain()
	}
}

func withAdvice(err error, host string, applying bool) error {
	switch sentence, next := advise(err, host); {
	case sentence == "":
		return err
	case applying || strings.Contains(err.Error(), "\n"):
		// Keep the original error, since the reworded one would not name the failed objects or the other errors.
		return fmt.Errorf("%w\n%s", err, next)
	default:
		return errors.New(sentence + "\n" + next)
	}
}

// advise rewords an error of connection, authentication or authorization, and says what to do next. It returns empty
// strings for any other error.
func advise(err error, host string) (sentence, next string) {
	switch {
	case apierrors.IsUnauthorized(err):
		return fmt.Sprintf("The cluster at %s did not accept your credentials.", host), "Log in again, or choose another user with --context."
	case cluster.IsDenied(err):
		return fmt.Sprintf("The cluster denied a request: %s.", cluster.Status(err).Message),
			"Ask an administrator for that permission, or check -n and --context; 'kubectl auth can-i --list' shows what you may do."
	}
	// Fetching a manifest's URL gives the same type of error, so check that the request went to the cluster.
	request, ok := errors.AsType[*url.Error](err)
	if !ok || host == "" || !strings.Contains(request.URL, strings.TrimSuffix(host, "/")+"/") || errors.Is(err, context.Canceled) {
		return "", ""
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Sprintf("The cluster at %s has a certificate that your kubeconfig does not trust (%v).", host, request.Err),
			"Fetch a fresh kubeconfig for this cluster."
	}
	if strings.HasPrefix(request.Err.Error(), "getting credentials") {
		return fmt.Sprintf("The kubeconfig's credential plugin failed (%v).", request.Err), "Log in again, and check that the plugin is installed."
	}
	return fmt.Sprintf("Cannot reach the cluster at %s (%v).", host, request.Err),
		"Check that it is running and that you are on its network, or choose another with --context."
}
