package source

import (
	"time"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
)

// Release is how a chart was rendered. It is stored with revisions and saved
// plans, so its JSON names are fixed, and it holds secret values.
type Release struct {
	Chart Chart `json:"chart"`
	// Values are the user's, and Defaults the chart's own.
	Values   map[string]any `json:"values,omitempty"`
	Defaults map[string]any `json:"defaults,omitempty"`
	// Decrypted holds the values that came encrypted.
	Decrypted []redact.Value `json:"decrypted,omitempty"`
	Notes     string         `json:"notes,omitempty"`
	// CRDs are the objects of the chart's crds/ folders.
	CRDs []resources.Key `json:"crds,omitempty"`

	// Revision, Time and Install are what the templates saw, and Digest
	// fingerprints the objects that they made.
	Revision int       `json:"revision"`
	Time     time.Time `json:"time"`
	Install  bool      `json:"install,omitempty"`
	Digest   string    `json:"digest"`
	// Imported means that Helm made these objects, and recorded no calls.
	Imported bool `json:"imported,omitempty"`

	// Calls holds what the random functions returned, by call.
	Calls map[string]Call `json:"calls,omitempty"`
	// Lookups holds the objects of its own that the chart looked up, by key.
	Lookups map[string]Lookup `json:"lookups,omitempty"`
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

// Call is one call of a template function that gives another result each time.
type Call struct {
	Function string `json:"function"`
	// Result is JSON.
	Result string `json:"result"`
	// InName means that the result is part of an object's name.
	InName bool `json:"inName,omitempty"`
	// Unknown means that the live objects were made with another result, which was not recorded.
	Unknown bool `json:"unknown,omitempty"`
}

// Lookup is an object that a chart both looks up and renders.
type Lookup struct {
	// Answer is what the templates got, or nil if the object did not exist.
	Answer map[string]any `json:"answer,omitempty"`
	// Manifest is what they then rendered for it.
	Manifest map[string]any `json:"manifest"`
}
