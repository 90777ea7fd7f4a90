// Package chartstate is what an app stores of a chart's render, and what the next render is told of the app.
// It does not link Helm.
package chartstate

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
)

// Release is how a chart was rendered. It is stored with revisions and saved
// plans, so its JSON names are fixed, and it holds secret values.
type Release struct {
	Chart Chart `json:"chart"`
	// Namespace is the release's. Where it is empty, that of the app's record stands in.
	Namespace string `json:"namespace,omitempty"`
	// Values are the user's, and Defaults the chart's own.
	Values   map[string]any `json:"values,omitempty"`
	Defaults map[string]any `json:"defaults,omitempty"`
	// Decrypted holds the values that came encrypted.
	Decrypted []redact.Value `json:"decrypted,omitempty"`
	Notes     string         `json:"notes,omitempty"`
	// Masks is what depends on a decrypted or looked-up value.
	Masks Masks `json:"masks,omitzero"`
	// CRDs names what came from the chart's crds/ folders: a CRD by its name, and anything else as KIND.GROUP/NAME.
	CRDs []string `json:"crds,omitempty"`

	// Revision, Time and Install are what the templates saw, and Digest
	// fingerprints the objects that they made.
	Revision int       `json:"revision"`
	Time     time.Time `json:"time"`
	Install  bool      `json:"install,omitempty"`
	Digest   string    `json:"digest"`
	// UsesTime means that the templates asked for the time.
	UsesTime bool `json:"usesTime,omitempty"`
	// Imported means that Helm made these objects, and recorded no calls.
	Imported bool `json:"imported,omitempty"`

	// Calls holds what the random functions returned, by call.
	Calls map[string]Call `json:"calls,omitempty"`
	// Kept holds the texts that the objects have in place of what unknown calls give, by a fingerprint of that.
	Kept map[string][]byte `json:"kept,omitempty"`
	// Checksums holds pod annotations that were made of other random values, by a fingerprint of what the templates give instead.
	Checksums map[string]string `json:"checksums,omitempty"`
	// Generated lists the fields that hold generated values, if Traced says that they are known.
	Generated []Generated `json:"generated,omitempty"`
	Traced    bool        `json:"traced,omitempty"`
	// Regenerate is what this render was asked to make anew.
	Regenerate Regenerate `json:"regenerate,omitzero"`
	// Lookups holds the objects of its own that the chart looked up, by key.
	Lookups map[string]Lookup `json:"lookups,omitempty"`
	// Output is only a cache, and may be nil.
	Output *Output `json:"output,omitempty"`
}

// Masks is what a second render found to be secret.
type Masks struct {
	// Input fingerprints the render for which the values hold.
	Input  string         `json:"input"`
	Values []redact.Value `json:"values,omitempty"`
}

// Output is what a chart's templates printed, and all that it depended on.
type Output struct {
	// Input fingerprints the chart's files, the values and the capabilities.
	Input   string  `json:"input"`
	Queries []Query `json:"queries,omitempty"`
	// Files holds the text by template.
	Files map[string]string `json:"files"`
}

// Query is one call of lookup, with a fingerprint of its answer.
type Query struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
	Digest     string `json:"digest"`
}

// ErrDenied means that the user may not read the app's stored release.
var ErrDenied = errors.New("you may not read Secrets")

// DecodeRelease undoes Encode.
func DecodeRelease(stored json.RawMessage) (release *Release, err error) {
	if len(stored) > 0 {
		err = utiljson.Unmarshal(stored, &release)
	}
	return release, err
}

// Encode returns the release as it is stored, or nothing for nil.
func (r *Release) Encode() json.RawMessage {
	if r == nil {
		return nil
	}
	exact := *r
	exact.Values, exact.Defaults = withDecimalPoints(r.Values), withDecimalPoints(r.Defaults)
	stored, _ := json.Marshal(exact) // values are JSON by construction
	return stored
}

// withDecimalPoints returns a copy in which whole floats are written as 3.0. They would otherwise
// come back as integers, which templates print and compare differently.
func withDecimalPoints(values map[string]any) map[string]any {
	return manifest.MapScalars(values, func(_ string, scalar any) any {
		if number, ok := scalar.(float64); ok && number == math.Trunc(number) {
			return json.Number(strconv.FormatFloat(number, 'f', 1, 64))
		}
		return scalar
	}).(map[string]any)
}

// Essential reports whether the chart would render differently if the release were lost.
func (r *Release) Essential() bool { return len(r.Calls) > 0 || r.UsesTime }

// SameInput reports whether two releases, which may be nil, have the same chart version and values.
func (r *Release) SameInput(other *Release) bool {
	input := func(r *Release) []byte {
		text, _ := json.Marshal(Release{Chart: Chart{Name: r.Chart.String()}, Values: r.Values}) // as in Encode
		return text
	}
	return r == nil || other != nil && bytes.Equal(input(r), input(other))
}

// Same reports whether storing r in place of other would change no later render.
func (r *Release) Same(other *Release) bool {
	return r.SameInput(other) && r.Revision == other.Revision && r.Digest == other.Digest && maps.EqualFunc(r.Calls, other.Calls, sameResult) &&
		slices.Equal(r.Masks.Values, other.Masks.Values)
}

func sameResult(a, b Call) bool { return a.Result == b.Result && slices.Equal(a.Places, b.Places) }

// After returns the release with the values that a later one, which may be nil,
// has recorded besides. So a rollback does not lose them.
func (r *Release) After(later *Release) *Release {
	if later == nil {
		return r
	}
	merged, results := *r, sets.New[string]()
	merged.Calls, merged.Kept = map[string]Call{}, map[string][]byte{}
	for _, call := range r.Calls {
		results.Insert(call.Result)
	}
	for id, call := range later.Calls {
		switch {
		case results.Has(call.Result) || call.Volatile || call.InName:
		case len(call.Places) > 0:
			call.Retired = true
			merged.Calls[RetiredID(call)] = call
		case !call.Derived:
			merged.Calls[id] = call
		}
	}
	maps.Copy(merged.Calls, r.Calls)
	maps.Copy(merged.Kept, later.Kept)
	maps.Copy(merged.Kept, r.Kept)
	return &merged
}

// HasCRD reports whether an object is from the chart's crds/ folders, which may hold any kind. The release may be nil.
func (r *Release) HasCRD(o *resources.Object) bool {
	return r != nil && len(r.CRDs) > 0 && slices.Contains(r.CRDs, crdName(o))
}

// AddCRD notes that an object is from those folders.
func (r *Release) AddCRD(o *resources.Object) {
	if !r.HasCRD(o) {
		r.CRDs = append(r.CRDs, crdName(o))
	}
}

func crdName(o *resources.Object) string {
	if kind := manifest.Kind(o); kind != manifest.CRD {
		return kind.String() + "/" + o.GetName()
	}
	return o.GetName()
}

// Chart names a chart and says where it came from, without credentials.
type Chart struct {
	Name       string `json:"name"`
	Version    string `json:"version"`
	AppVersion string `json:"appVersion,omitempty"`
	Ref        string `json:"ref,omitempty"`
	Repo       string `json:"repo,omitempty"`
}

// String returns the name and the version.
func (c Chart) String() string { return c.Name + " " + c.Version }

// Lookup is an object that a chart both looks up and renders.
type Lookup struct {
	// Answer is what the templates got, or nil if the object did not exist.
	Answer map[string]any `json:"answer,omitempty"`
	// Manifest is what they then rendered for it.
	Manifest map[string]any `json:"manifest"`
}
