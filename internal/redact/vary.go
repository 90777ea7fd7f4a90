package redact

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/deployer/deployer/internal/manifest"
)

// Vary returns another value to render with in place of a secret one. It has the same type, length and blanks,
// so that a template takes it, and differs in every other character. A boolean stays: it switches
// whole objects off, so it is varied apart, with Negate.
func Vary(scalar any) any {
	switch scalar := scalar.(type) {
	case string:
		// A template may decode it.
		if plain, err := base64.StdEncoding.DecodeString(scalar); err == nil && len(plain) > 0 && isPrintable(string(plain)) {
			return base64.StdEncoding.EncodeToString([]byte(VaryText(string(plain))))
		}
		return VaryText(scalar)
	case int64:
		return int64(varyNumber(scalar))
	case float64:
		return varyNumber(scalar)
	}
	return scalar
}

// Negate returns the opposite of a boolean, and any other value as it is.
func Negate(scalar any) any {
	if flag, isFlag := scalar.(bool); isFlag {
		return !flag
	}
	return scalar
}

// IsBoolean reports whether the value is true or false.
func (v Value) IsBoolean() bool { return isBoolean(v.Text) }

// VaryGiven returns a function that copies a chart's values, with others in place of the secret ones.
func VaryGiven(secrets []Value, vary func(any) any) func(map[string]any) map[string]any {
	byText := map[string][]Value{}
	for _, secret := range secrets {
		byText[secret.Text] = append(byText[secret.Text], secret)
	}
	return func(values map[string]any) map[string]any {
		return manifest.MapScalars(values, func(path string, scalar any) any {
			if slices.ContainsFunc(byText[scalarText(scalar)], func(v Value) bool { return v.IsAt(path, scalar) }) {
				return vary(scalar)
			}
			return scalar
		}).(map[string]any)
	}
}

func isPrintable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) })
}

// VaryText is Vary for any bytes.
func VaryText(text string) string {
	varied := []byte(text)
	for i, c := range varied {
		switch {
		case strings.IndexByte(spaces, c) >= 0:
		case '0' <= c && c <= '9':
			varied[i] = otherDigit(c)
		case 'a' <= c && c <= 'z':
			varied[i] = 'a' + (c-'a'+1)%26
		case 'A' <= c && c <= 'Z':
			varied[i] = 'A' + (c-'A'+1)%26
		default:
			varied[i] = 'q' + c%8
		}
	}
	return string(varied)
}

// otherDigit is never 0, which would make a number shorter or octal.
func otherDigit(c byte) byte { return '1' + (c-'0')%9 }

func varyNumber[T int64 | float64](number T) float64 {
	digits := []byte(strconv.FormatFloat(float64(number), 'f', -1, 64))
	for i, c := range digits {
		if '0' <= c && c <= '9' {
			digits[i] = otherDigit(c)
		}
	}
	varied, _ := strconv.ParseFloat(string(digits), 64) // only digits have changed
	return varied
}
