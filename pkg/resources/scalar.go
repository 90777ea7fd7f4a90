package resources

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// kubectl reads YAML 1.1 and passes it through JSON, while the parser used here
// follows YAML 1.2. So scalars get their meaning in this file.

const floatTag = "!!float"

// scalarValue returns nil, a bool, an int64, a float64 or a string.
func scalarValue(node *yaml.Node) (any, error) {
	value, err := resolve(node)
	switch number := value.(type) {
	case uint64:
		return float64(number), nil
	case float64:
		if math.IsInf(number, 0) || math.IsNaN(number) {
			return nil, errors.New("JSON has no infinite or undefined numbers: quote the value")
		}
		// JSON writes a whole number without a point, so it is read back as an integer.
		if whole, err := strconv.ParseInt(strconv.FormatFloat(number, 'f', -1, 64), 10, 64); err == nil {
			return whole, nil
		}
	}
	return value, err
}

// keyName returns the string that a map key becomes in JSON.
func keyName(node *yaml.Node) (string, error) {
	node = unalias(node)
	switch {
	case isTemplate(node):
		return "", errors.New(unrenderedTemplate)
	case node.Kind != yaml.ScalarNode:
		return "", errors.New("a key cannot be a map or a list")
	case node.Style == 0 && resolvePlain(node.Value) == (plainText{}):
		return node.Value, nil // The usual case, without an allocation.
	}
	value, err := resolve(node)
	if err != nil {
		return "", err
	}
	switch value := value.(type) {
	case nil:
		return "", errors.New("a key cannot be null: quote it")
	case float64:
		text := strconv.FormatFloat(value, 'g', -1, 32)
		return strings.NewReplacer("+Inf", ".inf", "Inf", ".inf", "NaN", ".nan").Replace(text), nil
	case string:
		return value, nil
	default:
		return fmt.Sprint(value), nil
	}
}

func resolve(node *yaml.Node) (any, error) {
	if node.Style&yaml.TaggedStyle != 0 {
		return resolveTagged(node.Tag, node.Value)
	}
	if node.Style == 0 {
		if value := resolvePlain(node.Value); value != (plainText{}) {
			return value, nil
		}
	}
	return node.Value, nil
}

func resolveTagged(tag, text string) (any, error) {
	if tag == "!!binary" {
		data, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return nil, errors.New("a !!binary value is not valid base64")
		}
		return string([]rune(string(data))), nil // As JSON does, replace each byte that is not UTF-8.
	}
	if tag != "!!null" && tag != "!!bool" && tag != "!!int" && tag != floatTag {
		return text, nil
	}
	value := resolvePlain(text)
	var fits bool
	switch value.(type) {
	case nil:
		fits = tag == "!!null"
	case bool:
		fits = tag == "!!bool"
	case int64, uint64:
		fits = tag == "!!int" || tag == floatTag
	case float64:
		fits = tag == floatTag
	}
	if !fits {
		return nil, fmt.Errorf("the value is not a valid %s", tag)
	}
	return value, nil
}

// plainText stands for an unquoted scalar that is just a string.
type plainText struct{}

func resolvePlain(text string) any {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	case ".nan", ".NaN", ".NAN":
		return math.NaN()
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1)
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1)
	}
	switch first := text[0]; {
	case first == '.':
		return resolveFloat(text)
	case first == '+' || first == '-' || '0' <= first && first <= '9':
		return resolveNumber(strings.ReplaceAll(text, "_", ""))
	}
	return plainText{}
}

func resolveNumber(text string) any {
	if number, err := strconv.ParseInt(text, 0, 64); err == nil {
		return number
	}
	if number, err := strconv.ParseUint(text, 0, 64); err == nil {
		return number
	}
	if digits, found := strings.CutPrefix(text, "0b"); found { // kubectl takes a sign after the prefix too.
		if number, err := strconv.ParseInt(digits, 2, 64); err == nil {
			return number
		}
	}
	// Go would also take hexadecimal floats and "+Inf".
	if strings.Trim(text, "0123456789.eE+-") != "" {
		return plainText{}
	}
	return resolveFloat(text)
}

func resolveFloat(text string) any {
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return number
	}
	return plainText{}
}
