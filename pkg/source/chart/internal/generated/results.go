package generated

import (
	"crypto/x509"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/redact"
)

// minSearched is the length below which a text might be found by chance.
const minSearched = 6

const renewalWindow = 30 * 24 * time.Hour

// certificate is the result of genCA and its like.
type certificate struct{ Cert, Key string }

func certificateOf(c chartstate.Call) (result certificate) {
	_ = json.Unmarshal([]byte(c.Result), &result) // zero for any other result
	return result
}

func textOf(c chartstate.Call) (text string) {
	_ = json.Unmarshal([]byte(c.Result), &text) // empty for any other result
	return text
}

func encode(result any) string {
	encoded, _ := json.Marshal(result) // texts, numbers and certificates
	return string(encoded)
}

// textsOf returns the texts of a result that can be searched for.
func textsOf(c chartstate.Call) []string {
	pair := certificateOf(c)
	texts := []string{textOf(c), pair.Cert, pair.Key}
	for i, text := range texts {
		texts[i] = strings.TrimSuffix(text, "\n")
	}
	return slices.DeleteFunc(texts, func(text string) bool { return len(text) < minSearched })
}

// otherResult returns a result that differs from a call's in every part. It makes no RSA key, which would take seconds.
func (r *Recorder) otherResult(c *call, result chartstate.Call) string {
	key := func() string { return r.functions["genPrivateKey"].(func(string) string)("ecdsa") }
	switch {
	case c.Function == "genPrivateKey":
		return encode(key())
	case c.Function == nowFunction:
		return otherTime(result.Result)
	case c.Function == "randInt":
		var number int64
		_ = json.Unmarshal([]byte(result.Result), &number) // a damaged result has failed the render before
		least, limit := c.arguments[0].Int(), c.arguments[1].Int()
		return encode(least + (number-least+1)%max(limit-least, 1))
	case strings.HasPrefix(c.Function, "gen"):
		arguments := []reflect.Value{reflect.ValueOf("other"), reflect.ValueOf(1), reflect.ValueOf(key())}
		return encode(reflect.ValueOf(r.functions["genCAWithKey"]).Call(arguments)[0].Interface())
	}
	return encode(strings.Map(otherCharacter, textOf(result)))
}

// otherCharacter keeps a digit a digit, and hex and base64 valid.
func otherCharacter(c rune) rune {
	switch {
	case '0' <= c && c <= '9':
		return '1' + (c-'0')%9
	case 'a' <= c && c <= 'z':
		return 'a' + ((c - 'a') ^ 1)
	case 'A' <= c && c <= 'Z':
		return 'A' + ((c - 'A') ^ 1)
	}
	return c
}

// parseCertificate returns the first certificate in a PEM text, or nil.
func parseCertificate(text string) *x509.Certificate {
	parsed, err := cert.ParseCertsPEM([]byte(text))
	if err != nil {
		return nil
	}
	return parsed[0]
}

// nearExpiry returns the certificate in a PEM text if it is within 30 days of its end, or in the last third of a shorter life.
func nearExpiry(text string, now time.Time) *x509.Certificate {
	c := parseCertificate(text)
	if c == nil || c.NotAfter.Sub(now) > min(renewalWindow, c.NotAfter.Sub(c.NotBefore)/3) {
		return nil
	}
	return c
}

// Expiring reports whether a release uses a certificate that is due for renewal.
func Expiring(release *chartstate.Release, now time.Time) bool {
	for _, c := range release.Calls {
		if !c.Retired && nearExpiry(certificateOf(c).Cert, now) != nil {
			return true
		}
	}
	return false
}

// Secrets returns the results to mask. What is in an object's name is public.
func Secrets(calls map[string]chartstate.Call) []redact.Value {
	var secrets []redact.Value
	for _, id := range slices.Sorted(maps.Keys(calls)) {
		if c := calls[id]; !c.InName && c.Function != nowFunction {
			pair, text := certificateOf(c), textOf(c)
			// A key in PEM and a hash start as all of their kind do.
			random := !strings.ContainsAny(text, "\n$")
			secrets = append(secrets, redact.Value{Text: text, Random: random}, redact.Value{Text: pair.Key}, redact.Value{Text: pair.Cert})
		}
	}
	return slices.DeleteFunc(secrets, func(v redact.Value) bool { return len(v.Text) < redact.MinLength })
}
