// Package chart renders Helm charts with Helm's SDK, and reads the records
// that Helm keeps of its releases.
package chart

import (
	"context"
	"slices"
	"sync"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/source"
	"github.com/deployer/deployer/pkg/source/chart/internal/fetch"
	"github.com/deployer/deployer/pkg/source/chart/internal/render"
	"github.com/deployer/deployer/pkg/source/chart/internal/valuecheck"
)

// Source is a chart with its values. It must not be changed or copied once it has rendered.
type Source struct {
	// Ref is a folder, a package, a URL, oci://..., REPO/NAME from Helm's list
	// of repositories, or a name in Repo.
	Ref, Repo string
	// Version is a version or a range; empty means the newest.
	Version string
	// Fetch says how the chart is downloaded and verified.
	Fetch FetchOptions
	// Lock, if set, says which packages the chart and its remote dependencies are.
	Lock *Lock

	Values Values
	// ReuseValues lays Values over those of the last deploy, and keeps that
	// deploy's defaults too unless ResetDefaults is set.
	ReuseValues, ResetDefaults bool
	// Regenerate makes the chart's random values anew, and RegenerateKeys those of some Secrets' keys, as SECRET/KEY.
	Regenerate     bool
	RegenerateKeys []string
	// SkipCRDs leaves the crds/ folders out.
	SkipCRDs bool
	// SkipSchemaValidation does not check the values against values.schema.json.
	SkipSchemaValidation bool

	// KubeVersion and APIVersions describe the cluster for a render that has none.
	KubeVersion string
	APIVersions []string

	// Progress, if set, hears of downloads.
	Progress func(string)
	// Shared, if set, holds the charts that other Sources have loaded.
	Shared *Shared

	// Stdin can be read only once, and a range must mean the same version for every target.
	once     sync.Once
	warnings []string
	input    render.Input
	err      error
}

// FetchOptions are Helm's flags of the same names. The login and the client certificate are for the chart's own host.
type FetchOptions struct {
	Username, Password, CertFile, KeyFile, CAFile     string
	PassCredentials, InsecureSkipTLSVerify, PlainHTTP bool
	Devel, Verify                                     bool
	Keyring                                           string
}

// Preload reads the chart and the values. Render reports what fails.
func (s *Source) Preload(ctx context.Context) {
	s.once.Do(func() { s.err = s.load(ctx) })
}

// Render renders the chart so that the same input gives the same objects as last time.
func (s *Source) Render(ctx context.Context, target source.Target) (*source.Rendered, error) {
	if s.Preload(ctx); s.err != nil {
		return nil, redact.New(s.input.Values.Decrypted).Error(s.err)
	}
	for _, warning := range s.warnings {
		target.Warn(warning)
	}
	rendered, err := s.input.Render(ctx, target)
	if err == nil {
		rendered.Paths = s.paths()
	}
	return rendered, err
}

// paths names what may be a local file or folder.
func (s *Source) paths() []string {
	paths := s.Values.Inputs()
	if s.Repo == "" {
		paths = append([]string{s.Ref}, paths...)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "-" || fetch.IsURL(path) })
}

func (s *Source) load(ctx context.Context) (err error) {
	s.input = render.Input{
		Ref: s.Ref, Repo: s.Repo, ReuseValues: s.ReuseValues, ResetDefaults: s.ResetDefaults, SkipCRDs: s.SkipCRDs,
		Regenerate: s.Regenerate, RegenerateKeys: s.RegenerateKeys, KubeVersion: s.KubeVersion, APIVersions: s.APIVersions,
		SkipSchemaValidation: s.SkipSchemaValidation,
	}
	in, f := &s.input, fetch.Client{Progress: s.Progress}
	if in.Values, _, err = s.Values.merge(ctx, f); err != nil {
		return err
	}
	if in.Chart, err = s.fetch(ctx); err != nil {
		return err
	}
	var defaults []redact.Value
	in.Chart, defaults, err = in.Chart.WithDecryptedDefaults(ctx)
	if in.Values.Decrypted = append(in.Values.Decrypted, defaults...); err != nil {
		return err
	}
	s.warnings = slices.Concat(in.Chart.Warnings, valuecheck.Unknown(in.Chart.Chart, in.Values.Given))
	return nil
}
