package chart

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"

	"helm.sh/helm/v4/pkg/helmpath"
	clienttransport "k8s.io/client-go/transport"
	"sigs.k8s.io/yaml"
)

// repository is an entry of Helm's repositories.yaml. Helm's own package for
// that file would link its whole plugin runtime.
type repository struct {
	Name               string `json:"name"`
	URL                string `json:"url"`
	Username           string `json:"username"`
	Password           string `json:"password"`
	CertFile           string `json:"certFile"`
	KeyFile            string `json:"keyFile"`
	CAFile             string `json:"caFile"`
	Insecure           bool   `json:"insecure_skip_tls_verify"`
	PassCredentialsAll bool   `json:"pass_credentials_all"`
}

func listedRepositories() ([]repository, error) {
	name := cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
	text, err := readFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var file struct {
		Repositories []repository `json:"repositories"`
	}
	if err == nil {
		err = yaml.Unmarshal(text, &file)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return file.Repositories, nil
}

func repositoryNamed(name string) (repository, error) {
	listed, err := listedRepositories()
	for _, r := range listed {
		if r.Name == name {
			return r, nil
		}
	}
	return repository{}, cmp.Or(err, fmt.Errorf("Helm lists no repository %q; give its URL with --repo", name))
}

// repositoryAt returns the settings for an address: those of the listed
// repository that it lies in, and any login that the address itself holds.
func repositoryAt(address string) (repository, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return repository{}, errNotURL
	}
	listed, err := listedRepositories()
	var found repository
	for _, r := range listed {
		if len(r.URL) > len(found.URL) && strings.HasPrefix(withoutCredentials(address)+"/", strings.TrimSuffix(withoutCredentials(r.URL), "/")+"/") {
			found = r
		}
	}
	found.URL = address
	if parsed.User != nil {
		found.Username = parsed.User.Username()
		found.Password, _ = parsed.User.Password()
	}
	return found, err
}

func (r repository) transport() (http.RoundTripper, error) {
	origin, err := url.Parse(r.URL)
	if err != nil {
		return nil, errNotURL
	}
	own, others := newTransport(), newTransport()
	settings := clienttransport.Config{TLS: clienttransport.TLSConfig{CAFile: r.CAFile, Insecure: r.Insecure, CertFile: r.CertFile, KeyFile: r.KeyFile}}
	if own.TLSClientConfig, err = clienttransport.TLSConfigFor(&settings); err != nil {
		return nil, fmt.Errorf("repository %s: %w", r.Name, err)
	}
	return &loginTransport{repository: r, origin: origin, own: own, others: others}, nil
}

// loginTransport shows a repository's password and client certificate to that
// repository only, wherever its index or a redirect points.
type loginTransport struct {
	repository
	origin      *url.URL
	own, others http.RoundTripper
}

func (t *loginTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !t.PassCredentialsAll && !sameOrigin(request.URL, t.origin) {
		return t.others.RoundTrip(request)
	}
	if t.Username != "" || t.Password != "" {
		request = request.Clone(request.Context())
		request.SetBasicAuth(t.Username, t.Password)
	}
	return t.own.RoundTrip(request)
}
