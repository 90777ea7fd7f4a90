package cluster

import (
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// redact removes a Secret's values from the server's error about it. Validation errors, admission policies and webhooks
// often quote what they were sent.
func redact(err error, o *resources.Object) error {
	var refusal *apierrors.StatusError
	if !errors.As(err, &refusal) || manifest.Kind(o) != manifest.Secret || IsStale(err) || IsDenied(err) {
		return err
	}
	status := &refusal.ErrStatus
	for _, value := range encodedValues(o) {
		status.Message = hide(status.Message, value)
		if status.Details != nil {
			for i := range status.Details.Causes {
				status.Details.Causes[i].Message = hide(status.Details.Causes[i].Message, value)
			}
		}
	}
	return err
}

// withRedactedWarnings returns a client that keeps a Secret's values out of the server's warnings.
func (c *Client) withRedactedWarnings(o *resources.Object) *Client {
	if c.warnings == nil || manifest.Kind(o) != manifest.Secret {
		return c
	}
	derived := *c
	derived.warnings = redactedWarnings{c.warnings, o}
	return &derived
}

type redactedWarnings struct {
	next   rest.WarningHandler
	secret *resources.Object
}

func (r redactedWarnings) HandleWarningHeader(code int, agent, text string) {
	for _, value := range encodedValues(r.secret) {
		text = hide(text, value)
	}
	r.next.HandleWarningHeader(code, agent, text)
}

// encodedValues returns a Secret's values in base64, plain and quoted, longest first.
func encodedValues(secret *resources.Object) []string {
	var values []string
	for _, v := range manifest.Map(secret.Object, "data") {
		encoded, _ := v.(string)
		plain, _ := base64.StdEncoding.DecodeString(encoded)
		quoted := strconv.Quote(string(plain))
		values = append(values, encoded, string(plain), quoted[1:len(quoted)-1])
	}
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	// Hiding part of the Secret's own name would say what the value is.
	return slices.DeleteFunc(values, func(v string) bool { return strings.Contains(secret.String(), v) })
}

// hide replaces a value. A very short one is hidden only as a whole word, or
// the letters that go missing from the message would spell it out.
func hide(message, value string) string {
	const hidden = "<value not shown>"
	if len(value) >= 6 {
		return strings.ReplaceAll(message, value, hidden)
	}
	word, err := regexp.Compile(`(^|[\s"':\[])` + regexp.QuoteMeta(value) + `($|[\s"',\]])`)
	if err != nil {
		return message // not text, so no message holds it as it is
	}
	return word.ReplaceAllString(message, "${1}"+hidden+"${2}")
}
