package chart

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/source"
)

// The template functions that give another result each time.
var (
	// textFunctions make a random text out of nothing.
	textFunctions = []string{"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "uuidv4"}
	// keyFunctions make other values out of nothing.
	keyFunctions = []string{"randInt", "genPrivateKey", "genCA"}
	// derivingFunctions work on other values, so their results go stale with those.
	derivingFunctions = []string{
		"shuffle", "htpasswd", "bcrypt", "encryptAES",
		"genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
	}
)

// recorder replays the results of earlier calls during one render, and records new ones.
type recorder struct {
	earlier, made map[string]source.Call
	// file is the template being rendered, and counts tells its equal calls apart.
	file   string
	counts map[string]int
}

func newRecorder(earlier map[string]source.Call) *recorder {
	return &recorder{earlier: earlier, made: map[string]source.Call{}, counts: map[string]int{}}
}

func (r *recorder) functions() template.FuncMap {
	functions := template.FuncMap{enterFunction: r.enter}
	for _, name := range slices.Concat(textFunctions, keyFunctions, derivingFunctions) {
		// Sprig does not export the type of its certificates, so only reflection can keep the signatures.
		original := reflect.ValueOf(sprigFunctions()[name])
		functions[name] = reflect.MakeFunc(original.Type(), func(arguments []reflect.Value) []reflect.Value {
			return r.call(name, original, arguments)
		}).Interface()
	}
	return functions
}

// enter hears of the start of each template file. One that another file
// includes, as for a checksum, does not change which file is being rendered.
func (r *recorder) enter(file string, dot any) string {
	context, _ := dot.(common.Values)
	current, _ := context["Template"].(common.Values)
	if name, _ := current["Name"].(string); strings.HasSuffix(name, "/"+file) {
		// Without the chart's own name, so that renaming it keeps the values.
		_, r.file, _ = strings.Cut(name, "/")
	}
	return ""
}

func (r *recorder) call(name string, original reflect.Value, arguments []reflect.Value) []reflect.Value {
	id := r.identify(name, arguments)
	if call, found := r.earlier[id]; found {
		result := reflect.New(original.Type().Out(0))
		// text/template turns a panic into the call's error.
		if json.Unmarshal([]byte(call.Result), result.Interface()) != nil {
			panic("its recorded value is damaged; --regenerate makes all values anew")
		}
		r.made[id] = call
		return []reflect.Value{result.Elem(), reflect.Zero(reflect.TypeFor[error]())}[:original.Type().NumOut()]
	}
	results := original.Call(arguments)
	encoded, _ := json.Marshal(results[0].Interface()) // texts, numbers and certificates
	r.made[id] = source.Call{Function: name, Result: string(encoded), Derived: slices.Contains(derivingFunctions, name)}
	return results
}

// identify names a call by its file, function, arguments and place among equal calls.
func (r *recorder) identify(name string, arguments []reflect.Value) string {
	hash := sha256.New()
	for _, argument := range arguments {
		fmt.Fprintf(hash, "%q\n", fmt.Sprint(argument.Interface()))
	}
	id := fmt.Sprintf("%s %s %.12x", r.file, name, hash.Sum(nil))
	r.counts[id]++
	return fmt.Sprintf("%s %d", id, r.counts[id])
}

// fileOf returns the template file in a call's id.
func fileOf(id string) string {
	parts := strings.Split(id, " ")
	return strings.Join(parts[:max(len(parts)-3, 0)], " ")
}

// repeatableFunctions replaces the functions that depend on the clock, the
// machine's time zone or the order of a Go map.
func repeatableFunctions(at time.Time, used *bool) template.FuncMap {
	if _, offset := at.Zone(); offset == 0 {
		at = at.UTC()
	} else {
		at = at.In(time.FixedZone("", offset))
	}
	sprigDate := sprigFunctions()["date"].(func(string, any) string)
	date := func(layout string, value any) string {
		if moment, ok := value.(time.Time); ok && moment.Location() == at.Location() {
			return moment.Format(layout)
		}
		return sprigDate(layout, value)
	}
	return template.FuncMap{
		"now":      func() time.Time { *used = true; return at },
		"date":     date,
		"htmlDate": func(value any) string { return date(time.DateOnly, value) },
		"keys": func(dicts ...map[string]any) []string {
			keys := []string{}
			for _, dict := range dicts {
				keys = append(keys, slices.Sorted(maps.Keys(dict))...)
			}
			return keys
		},
		"values": func(dict map[string]any) []any {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(dict)) {
				values = append(values, dict[key])
			}
			return values
		},
	}
}

// certificate is the result of genCA and its like.
type certificate struct{ Cert, Key string }

func certificateOf(call source.Call) (c certificate) {
	_ = json.Unmarshal([]byte(call.Result), &c) // zero for any other result
	return c
}

func textOf(call source.Call) (text string) {
	_ = json.Unmarshal([]byte(call.Result), &text) // empty for any other result
	return text
}

// secretsOf returns the results to mask. What is in an object's name is public.
func secretsOf(calls map[string]source.Call) []redact.Value {
	var secrets []redact.Value
	for _, id := range slices.Sorted(maps.Keys(calls)) {
		if call := calls[id]; !call.InName {
			c, text := certificateOf(call), textOf(call)
			// A key in PEM and a hash start as all of their kind do.
			random := !strings.ContainsAny(text, "\n$")
			secrets = append(secrets, redact.Value{Text: text, Random: random}, redact.Value{Text: c.Key}, redact.Value{Text: c.Cert})
		}
	}
	return slices.DeleteFunc(secrets, func(v redact.Value) bool { return len(v.Text) < redact.MinLength })
}

// selectCalls returns the calls that pass a test, in a map of their own.
func selectCalls(calls map[string]source.Call, passes func(id string, call source.Call) bool) map[string]source.Call {
	selected := map[string]source.Call{}
	for id, call := range calls {
		if passes(id, call) {
			selected[id] = call
		}
	}
	return selected
}
