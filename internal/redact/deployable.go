package redact

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/resources"
)

// CipherPrefix starts each value that SOPS has encrypted.
const CipherPrefix = "ENC[AES256_GCM,"

var (
	ciphertext = regexp.MustCompile(`ENC\[AES256_GCM,data:[^,\s]*,iv:[^,\s]+,tag:[^,\s]+,type:\w+\]`)
	sopsMAC    = regexp.MustCompile(`mac\\?"?\s*[:=]\s*\\?['"]?(ENC\[[^\]\s]*)`)
)

// MAC returns the start of the checksum that an encrypted file has, or nothing for a text that holds no whole such file.
func MAC(text string) string {
	if !strings.Contains(text, CipherPrefix) {
		return ""
	}
	if match := sopsMAC.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// IsForOperator reports whether objects of a kind go to the cluster encrypted, for an operator to decrypt.
func IsForOperator(kind any) bool { return kind == "SopsSecret" }

// CheckObject refuses a manifest that has a mask or SOPS ciphertext in place of a value. A whole encrypted
// file inside of one passes, since something in the cluster can decrypt that.
func CheckObject(o *resources.Object) error {
	if problem := (checker{allowsCiphertext: IsForOperator(o.GetKind()), encoded: encodedField(o)}).mapping(o.Object, true); problem != "" {
		return o.Errorf("%s", problem)
	}
	return nil
}

// CheckValues is CheckObject for a chart's values, which a template may encode or hash beyond recognition.
func CheckValues(values map[string]any) error {
	// A template may put the parts of a SopsSecret together from anywhere in the values.
	var c checker
	manifest.MapScalars(values, func(path string, scalar any) any {
		c.allowsCiphertext = c.allowsCiphertext || strings.HasSuffix(path, ".mac") && strings.HasPrefix(scalarText(scalar), CipherPrefix)
		return scalar
	})
	if problem := c.mapping(values, true); problem != "" {
		return fmt.Errorf("the value %s", problem)
	}
	return nil
}

// encodedField names the field in which an object has base64.
func encodedField(o *resources.Object) string {
	if o.GetKind() == manifest.Secret.Kind {
		return "data"
	}
	return "binaryData"
}

// checker's methods return the path of the first value that is none, and what it is instead.
type checker struct {
	allowsCiphertext bool
	encoded          string
	decodes          bool
}

func (c checker) mapping(content map[string]any, root bool) (first string) {
	c.allowsCiphertext = c.allowsCiphertext || !root && manifest.String(content, "sops", "mac") != ""
	for key, value := range content {
		below := c
		below.decodes = c.decodes || root && key == c.encoded
		problem := c.text(key)
		if problem == "" {
			problem = below.value(value)
		}
		if problem != "" && (first == "" || "."+key+problem < first) {
			first = "." + key + problem
		}
	}
	return first
}

func (c checker) value(value any) string {
	switch value := value.(type) {
	case map[string]any:
		return c.mapping(value, false)
	case []any:
		for i, item := range value {
			if problem := c.value(item); problem != "" {
				return fmt.Sprintf("[%d]%s", i, problem)
			}
		}
	case string:
		if c.decodes {
			if plain, err := base64.StdEncoding.DecodeString(value); err == nil {
				value = string(plain)
			}
		}
		return c.text(value)
	}
	return ""
}

func (c checker) text(text string) string {
	switch {
	case holdsMask(text):
		return " is a mask from deployer's output, not a real value; print that output with " + option.ShowSecrets.String() + ", or deploy the original input"
	case !c.allowsCiphertext && strings.Contains(text, CipherPrefix) && ciphertext.MatchString(text) && MAC(text) == "":
		return " is still encrypted with SOPS; give its whole file, with the sops section, to " + option.Paths.String() + " or " + option.ValuesFiles.String()
	}
	return ""
}

// Unappliable returns an object that holds a mask in a form that no tool can apply, and any other as it is.
func Unappliable(o *resources.Object) *resources.Object {
	if o == nil || (checker{allowsCiphertext: true}).mapping(o.Object, true) == "" {
		return o
	}
	o = o.Clone()
	// This is no valid key, so the API server refuses the object and quotes it.
	manifest.SetAnnotation(o, "deployer masked secret values here; "+option.ShowSecrets.String()+" shows them", "")
	return o
}
