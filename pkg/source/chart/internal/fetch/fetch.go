// Package fetch finds a chart and its dependencies with Helm's getters, plugins and registry client. It adds what they
// lack: checks of digests and sizes, cancellation, and logins that reach neither other hosts nor messages.
//
// Helm's pkg/downloader is left out. It checks no digest, needs `helm repo update`, parses every listed index whole,
// and writes dependencies into the chart's folder. Its cache trusts a file's name, and its VerifyChart only adds
// temporary files to the two calls in verify.go. The loader's size limit starts anew for each package within a package.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/opencontainers/go-digest"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/repo/v1"

	"github.com/deployer/deployer/internal/memo"
	"github.com/deployer/deployer/pkg/option"
)

// Request names a chart.
type Request struct {
	// Ref is a folder, a package, a URL, REPO/NAME from Helm's list of repositories, or a name in Repo.
	Ref, Repo string
	// Version is a version or a range; empty means the newest.
	Version string
	Options
}

// Options are Helm's flags of the same names. The login and the client certificate are for the chart's own host.
type Options struct {
	Username, Password, CertFile, KeyFile, CAFile     string
	PassCredentials, InsecureSkipTLSVerify, PlainHTTP bool
	Devel, Verify                                     bool
	Keyring                                           string
}

// Chart is a chart with all its dependencies. Metadata.Version is the version that was chosen.
type Chart struct {
	*helmchart.Chart
	// Digest is the SHA-256 of a package. A folder has Folder instead.
	Digest   digest.Digest
	Folder   string
	Warnings []string
	// Pins are the packages that came from elsewhere, if the Client has a Lock.
	Pins []Pin
}

// Client fetches charts and files. Its zero value is ready for use.
type Client struct {
	// Progress, if set, hears of downloads.
	Progress func(string)
	// Lock, if set, says which packages to use.
	Lock *Lock
}

// fetcher serves one request.
type fetcher struct {
	Client
	Options
	// home is where the chart is downloaded from, or nil.
	home *url.URL
	// indexes holds that of each repository.
	indexes memo.Map[repo.Entry, []byte]
	mu      sync.Mutex
	used    []Pin
}

// Chart finds a chart, and fetches the dependencies that it lacks.
func (c Client) Chart(ctx context.Context, request Request) (*Chart, error) {
	if (request.CertFile == "") != (request.KeyFile == "") {
		return nil, fmt.Errorf("a client certificate needs both %s and %s", option.CertFile, option.KeyFile)
	}
	f := &fetcher{Client: c, Options: request.Options}
	chart, err := f.locate(ctx, request.Ref, request.Repo, request.Version)
	if err != nil {
		return nil, err
	}
	if !satisfies(request.Version, chart.Metadata.Version) {
		return nil, fmt.Errorf("its version is %s, which does not match %s", chart.Metadata.Version, request.Version)
	}
	err = f.addDependencies(ctx, chart, 0, false)
	chart.Pins = f.used
	return chart, err
}

// File reads a file, or downloads it with the login of the listed repository that it lies in.
func (c Client) File(ctx context.Context, name string) ([]byte, error) {
	if !IsURL(name) {
		return readFile(name)
	}
	r, err := findRepository(name)
	if err != nil {
		return nil, err
	}
	return c.get(ctx, r, r.url, textFile)
}

func (f *fetcher) locate(ctx context.Context, ref, repo, version string) (*Chart, error) {
	address, name := repo, ref
	if repo == "" && IsURL(ref) {
		address, name = ref, ""
	} else if repo == "" {
		_, err := os.Stat(ref)
		listed, chartName, found := strings.Cut(ref, "/")
		switch {
		case err == nil:
			return f.loadPath(ref)
		case !errors.Is(err, fs.ErrNotExist) || filepath.IsAbs(ref) || strings.HasPrefix(ref, "."):
			return nil, errors.Unwrap(err)
		case !found || chartName == "":
			return nil, fmt.Errorf("no such folder or package; a chart in a repository needs %s URL or the form REPO/NAME", option.Repo)
		}
		address, name = "@"+listed, chartName
	}
	r, err := findRepository(address)
	if err != nil && repo == "" && name != "" {
		return nil, fmt.Errorf("no such folder or package, and %w", err)
	} else if err != nil {
		return nil, err
	}
	if f.home = r.url; f.Devel {
		version = cmp.Or(version, ">0.0.0-0")
	}
	return f.remote(ctx, r, address, name, version)
}

// IsURL tells a URL from a path or a name.
func IsURL(ref string) bool { return strings.Contains(ref, "://") }

// WithoutCredentials drops a URL's user and query. Other text stays as it is.
func WithoutCredentials(address string) string {
	scheme, _, found := strings.Cut(address, "://")
	if !found {
		return address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return scheme + "://..."
	}
	return parsed.Scheme + "://" + parsed.Host + parsed.Path
}
