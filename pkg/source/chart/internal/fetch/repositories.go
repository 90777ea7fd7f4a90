package fetch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/cli"
	"helm.sh/helm/v4/pkg/repo/v1"

	"github.com/deployer/deployer/pkg/option"
)

var errNotURL = errors.New("not a valid URL")

// repository is an address, with the login and the TLS settings for it.
type repository struct {
	repo.Entry
	url *url.URL
	// publicCAs is set if CAFile was not given for this host, and so only adds to the system's authorities.
	publicCAs bool
}

// findRepository takes @NAME or alias:NAME from Helm's list. A URL gets the settings of the listed repository that it
// lies in, and any login that it holds itself.
func findRepository(address string) (r repository, _ error) {
	file, err := repo.LoadFile(cli.New().RepositoryConfig)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return r, fmt.Errorf("reading Helm's list of repositories: %w", err)
	}
	file.Repositories = slices.DeleteFunc(file.Repositories, func(listed *repo.Entry) bool { return listed == nil })
	if name := strings.TrimPrefix(strings.TrimPrefix(address, "alias:"), "@"); name != address {
		if !file.Has(name) {
			return r, fmt.Errorf("Helm lists no repository %q; give its URL with %s", name, option.Repo)
		}
		r.Entry = *file.Get(name)
	} else {
		for _, listed := range file.Repositories {
			if len(listed.URL) > len(r.URL) && strings.HasPrefix(WithoutCredentials(address)+"/", strings.TrimSuffix(WithoutCredentials(listed.URL), "/")+"/") {
				r.Entry = *listed
			}
		}
		r.URL = address
	}
	if r.url, err = url.Parse(r.URL); err != nil || !IsURL(r.URL) {
		return r, fmt.Errorf("%s is %w", WithoutCredentials(r.URL), errNotURL)
	}
	if user := r.url.User; user != nil && r.isBuiltIn() {
		r.Username, r.url.User = user.Username(), nil
		r.Password, _ = user.Password()
	}
	return r, nil
}

// isBuiltIn is false for a plugin's URL, whose user, as in git@host, is the plugin's business.
func (r repository) isBuiltIn() bool { return isHTTP(r.url) || r.url.Scheme == "oci" }

func isHTTP(u *url.URL) bool { return u.Scheme == "http" || u.Scheme == "https" }

// withOptions lays the request's options over a repository's settings.
func (f *fetcher) withOptions(r repository) repository {
	r.InsecureSkipTLSVerify = r.InsecureSkipTLSVerify || f.InsecureSkipTLSVerify
	if f.home == nil || !sameOrigin(f.home, r.url) {
		r.CAFile, r.publicCAs = cmp.Or(r.CAFile, f.CAFile), r.CAFile == ""
		return r
	}
	r.Username, r.Password = cmp.Or(f.Username, r.Username), cmp.Or(f.Password, r.Password)
	r.CAFile, r.CertFile, r.KeyFile = cmp.Or(f.CAFile, r.CAFile), cmp.Or(f.CertFile, r.CertFile), cmp.Or(f.KeyFile, r.KeyFile)
	r.PassCredentialsAll = r.PassCredentialsAll || f.PassCredentials
	return r
}

// sameOrigin compares scheme, host and port. oci:// counts as https://.
func sameOrigin(a, b *url.URL) bool {
	origin := func(u *url.URL) [3]string {
		scheme := cmp.Or(map[string]string{"oci": "https"}[u.Scheme], u.Scheme)
		return [3]string{scheme, strings.ToLower(u.Hostname()), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[scheme])}
	}
	return origin(a) == origin(b)
}
