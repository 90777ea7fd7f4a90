package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"time"

	"github.com/opencontainers/go-digest"
	"helm.sh/helm/v4/pkg/cli"
	"helm.sh/helm/v4/pkg/getter"

	"github.com/deployer/deployer/internal/abandon"
	"github.com/deployer/deployer/internal/cache"
)

const downloadTimeout = 10 * time.Minute

// download gets a chart from a repository or a registry. Without a name, the address is the chart's own.
func (f *fetcher) download(ctx context.Context, r repository, name, version string) (archive, error) {
	switch r = f.withOptions(r); {
	case r.url.Scheme == "oci":
		return bounded(ctx, func(ctx context.Context) (archive, error) { return f.fromRegistry(ctx, r, name, version) })
	case name != "":
		return f.fromIndex(ctx, r, name, version)
	}
	return f.fromURL(ctx, r, r.url, "")
}

// fromURL checks and caches a package whose digest is known.
func (f *fetcher) fromURL(ctx context.Context, r repository, location *url.URL, want digest.Digest) (a archive, err error) {
	a = archive{name: path.Base(location.Path), data: cache.Charts.ReadContent(want)}
	if a.data == nil {
		if a.data, err = f.get(ctx, r, location, packageFile); err != nil {
			return a, err
		}
		if want != "" {
			if got := digest.FromBytes(a.data); got != want {
				return a, fmt.Errorf("the download has the digest %s, but should have %s", got, want)
			}
			cache.Charts.WriteContent(a.data)
		}
	}
	if f.Verify {
		signed := *location
		signed.Path, signed.RawPath = location.Path+".prov", location.EscapedPath()+".prov"
		if a.provenance, err = f.get(ctx, r, &signed, textFile); err != nil {
			return a, fmt.Errorf("%w: %w", errUnsigned, err)
		}
	}
	return a, nil
}

// get downloads a file with Helm's getter for its scheme. Its errors leave the address to the caller.
func (c Client) get(ctx context.Context, r repository, location *url.URL, kind content) ([]byte, error) {
	return bounded(ctx, func(ctx context.Context) ([]byte, error) {
		providers := getter.Getters()
		options := []getter.Option{getter.WithURL(r.url.String()), getter.WithTimeout(downloadTimeout)}
		if kind == packageFile {
			options = append(options, getter.WithAcceptHeader("application/gzip,application/octet-stream"))
		}
		if isHTTP(location) {
			options = append(options, getter.WithTransport(c.transport(ctx, r, location.String(), kind)))
		} else {
			// Helm's own two getters come first. Its registry getter would go around our transport.
			providers = getter.All(cli.New())[len(providers):]
			if r.PassCredentialsAll || sameOrigin(r.url, location) {
				options = append(options, getter.WithBasicAuth(r.Username, r.Password), getter.WithPassCredentialsAll(r.PassCredentialsAll),
					getter.WithTLSClientConfig(r.CertFile, r.KeyFile, r.CAFile), getter.WithInsecureSkipVerifyTLS(r.InsecureSkipTLSVerify))
			}
		}
		g, err := providers.ByScheme(location.Scheme)
		if err != nil {
			return nil, fmt.Errorf("no Helm plugin downloads %s:// URLs; see helm plugin list", location.Scheme)
		}
		data, err := g.Get(location.String(), options...)
		if cause := errors.Unwrap(err); cause != nil {
			return nil, cause // The wrapper repeats the URL, or all of a plugin's settings.
		} else if err != nil {
			return nil, err
		} else if data.Len() > MaxBytes {
			return nil, ErrTooLarge
		}
		return data.Bytes(), nil
	})
}

var urlInText = regexp.MustCompile(`\w+://[^\s"]+`)

// bounded runs Helm's code, which takes no context, until ctx ends or the time is up. It removes logins and tokens from
// the URLs in an error.
func bounded[T any](ctx context.Context, work func(context.Context) (T, error)) (none T, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, downloadTimeout, fmt.Errorf("the download took longer than the limit of %s", downloadTimeout))
	defer cancel()
	result, err := abandon.Run(ctx, func() (T, error) { return work(ctx) })
	if err == nil {
		return result, nil
	}
	return none, cmp.Or(context.Cause(ctx), errors.New(urlInText.ReplaceAllStringFunc(err.Error(), WithoutCredentials)))
}
