package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	kjson "sigs.k8s.io/json"

	"github.com/deployer/deployer/internal/manifest"
)

var (
	// errBadAnswer means that a response is cut short, or is not from the API that was asked.
	errBadAnswer = errors.New("the answer is not the API server's")
	// errKindRemoved means that no version of a kind is served any more, so none of its objects exists.
	errKindRemoved = fmt.Errorf("%w any more", ErrUnknownKind)
)

// do sends a request about ref, and passes the body of a successful answer to decode.
func (c *Client) do(ctx context.Context, ref Ref, request *rest.Request, writeCheck func() error, decode func(io.Reader) error) error {
	send := func() error { return c.send(ctx, ref, request, writeCheck, decode) }
	if c.intercept != nil {
		return c.intercept(ctx, ref, send)
	}
	return send()
}

func (c *Client) send(ctx context.Context, ref Ref, request *rest.Request, writeCheck func() error, decode func(io.Reader) error) error {
	return c.retry(ctx, &call{writeCheck: writeCheck, urgent: c.urgent}, func(ctx context.Context) error {
		body, err := request.Stream(ctx)
		if isPathNotFound(err, ref.Name) {
			return c.explainPathNotFound(ctx, ref)
		} else if err != nil {
			return err
		}
		defer body.Close()
		decodeErr := decode(body)
		// A broken connection fails the decoding too, but is the better explanation.
		if _, err := io.Copy(io.Discard, body); err != nil {
			return fmt.Errorf("reading the answer for %s: %w", request.URL().Path, err)
		}
		if decodeErr != nil {
			return fmt.Errorf("%w: %s: %s", errBadAnswer, request.URL().Path, decodeErr.Error())
		}
		return nil
	})
}

// checkRedirect stops net/http from following a 301, 302 or 303 for a write. It would send a GET
// instead, whose answer looks like that of a successful write.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	if method := earlier[0].Method; next.Method != method {
		return fmt.Errorf("the %s was redirected in a way that turns it into a GET: check the server's address in the kubeconfig", method)
	}
	if len(earlier) >= 10 {
		return errors.New("stopped after 10 redirects")
	}
	return nil
}

// decodeObject decodes an object or a successful Status. It rejects other JSON, such as a proxy's own response.
func decodeObject(body io.Reader) (content map[string]any, err error) {
	if err := kjson.NewDecoderCaseSensitivePreserveInts(body).Decode(&content); err != nil {
		return nil, err
	}
	if kind := manifest.String(content, "kind"); kind == "" || kind == "Status" && content["status"] == "Failure" {
		return nil, errors.New("it holds no object")
	}
	return content, nil
}

// isPathNotFound reports whether a 404 is about the URL and not about an object.
// A proxy sends those, and so does the API server for a version that it does
// not serve. client-go gives both sorts the reason NotFound.
func isPathNotFound(err error, name string) bool {
	if !apierrors.IsNotFound(err) || IsDeniedByAdmission(err) {
		return false
	}
	status := Status(err)
	namesAnObject := status.Details != nil && status.Details.Name != "" || name != "" && strings.Contains(status.Message, name) ||
		strings.HasSuffix(status.Message, `" not found`)
	return !namesAnObject || apierrors.IsUnexpectedServerError(err) || mentions(err, "could not find the requested resource")
}

// explainPathNotFound asks discovery whether the kind is still served. If it is,
// the fault is a proxy's, or the server has yet to catch up with a CRD.
func (c *Client) explainPathNotFound(ctx context.Context, ref Ref) error {
	name := ref.Kind.GroupVersion().String() + " " + ref.Kind.Kind
	unexplained := fmt.Errorf("%w: 404 Not Found for %s, which the cluster says that it serves", errBadAnswer, name)
	if manifest.BuiltIn(ref.Kind.Group) {
		return unexplained
	}
	kinds, err := c.Rediscover(ctx)
	if err != nil {
		// Discovery has had its retries, so the error must not look transient.
		return fmt.Errorf("404 Not Found for %s; %s", name, err.Error())
	}
	switch kind, served := kinds.Closest(ref.Kind); {
	case kind.Version == ref.Kind.Version, kinds.Failing[ref.Kind.Group] != nil:
		return unexplained
	case served:
		return fmt.Errorf("%w: %s", ErrUnknownKind, name)
	}
	return fmt.Errorf("%w: %s", errKindRemoved, name)
}

// atServedVersion calls send, and again at another version of the kind if ref's is no longer served.
func (c *Client) atServedVersion(ctx context.Context, ref Ref, send func(Ref) error) error {
	err := send(ref)
	if !errors.Is(err, ErrUnknownKind) {
		return err
	}
	if kinds, kindsErr := c.Kinds(ctx); kindsErr == nil {
		if kind, served := kinds.Closest(ref.Kind); served {
			ref.Kind = kind.GroupVersionKind
			return send(ref)
		}
	}
	return err
}
