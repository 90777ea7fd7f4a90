package chart

import (
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/deployer/deployer/internal/source"
)

const renewalWindow = 30 * 24 * time.Hour

// nearExpiry returns the certificate in a PEM text if it is within 30 days of
// its end, or in the last third of a shorter life.
func nearExpiry(text string, now time.Time) *x509.Certificate {
	parsed, err := cert.ParseCertsPEM([]byte(text))
	if err != nil || parsed[0].NotAfter.Sub(now) > min(renewalWindow, parsed[0].NotAfter.Sub(parsed[0].NotBefore)/3) {
		return nil
	}
	return parsed[0]
}

// dropExpiring removes the certificates that are due, and returns them by call.
// What a CA signed follows it, since the CA is an argument of that call.
func dropExpiring(calls map[string]source.Call, now time.Time) map[string]*x509.Certificate {
	expiring := map[string]*x509.Certificate{}
	for id, call := range calls {
		if due := nearExpiry(certificateOf(call).Cert, now); due != nil && !call.Unknown {
			expiring[id] = due
			delete(calls, id)
		}
	}
	return expiring
}

// renewalRemarks names the renewed certificates that are in use. A chart that
// looks its certificate up may make one and then discard it.
func renewalRemarks(expiring map[string]*x509.Certificate, rendered *source.Rendered) []string {
	var remarks []string
	for _, id := range slices.Sorted(maps.Keys(expiring)) {
		renewed, used := certificateOf(rendered.Release.Calls[id]).Cert, false
		for _, o := range rendered.Objects {
			eachString(o.Object, func(text string) {
				used = used || strings.Contains(text, strings.TrimSpace(renewed)) || strings.Contains(decoded(text), strings.TrimSpace(renewed))
			})
		}
		if old := expiring[id]; renewed != "" && used {
			remarks = append(remarks, fmt.Sprintf("the certificate %q of %s expires on %s, so it is made anew",
				old.Subject.CommonName, fileOf(id), old.NotAfter.Format(time.DateOnly)))
		}
	}
	return remarks
}

// decoded returns the content of base64 text, and any other text as it is.
func decoded(text string) string {
	if content, err := base64.StdEncoding.DecodeString(text); err == nil {
		return string(content)
	}
	return text
}
