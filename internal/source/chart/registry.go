package chart

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"helm.sh/helm/v4/pkg/helmpath"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/retry"
)

const (
	ociScheme        = "oci://"
	maxManifestBytes = 4 * mebibyte
)

// chartLayerTypes are the media types of a chart's package, today's and that of Helm 3.6.
var chartLayerTypes = []string{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"}

// fromRegistry uses ORAS as Helm does. Helm's own client cannot be cancelled,
// and downloads a package before it tells its digest.
func (f *fetcher) fromRegistry(ctx context.Context, ref, version string) ([]byte, error) {
	// A tag cannot hold the plus of a version, so Helm writes an underscore.
	repo, err := remote.NewRepository(strings.ReplaceAll(strings.TrimPrefix(ref, ociScheme), "+", "_"))
	if err != nil {
		return nil, errors.New("not a valid reference: expected oci://HOST/PATH, with an optional :TAG or @DIGEST")
	}
	if repo.Client, err = registryClient(); err != nil {
		return nil, err
	}
	repo.PlainHTTP = f.plainHTTP
	layer, err := findLayer(ctx, repo, version)
	if errors.Is(err, http.ErrSchemeMismatch) && isLoopback(repo.Reference.Registry) {
		repo.PlainHTTP = true
		layer, err = findLayer(ctx, repo, version)
	}
	switch {
	case errors.Is(err, http.ErrSchemeMismatch):
		return nil, errors.New("the registry has no TLS; --plain-http accepts that")
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return nil, fmt.Errorf("the registry wants a login: run helm registry login %s, or docker login", repo.Reference.Registry)
	case err != nil:
		return nil, err
	case layer.Size > maxChartBytes:
		return nil, errTooLarge
	}
	return cached(layer.Digest, func() ([]byte, error) {
		blob, err := repo.Fetch(ctx, layer)
		if err != nil {
			return nil, err
		}
		defer blob.Close()
		return readAll(f.reporting(blob, ref, layer.Size))
	})
}

func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return name == "localhost" || net.ParseIP(name).IsLoopback()
}

// registryClient logs in with Helm's logins, or else with Docker's.
func registryClient() (*auth.Client, error) {
	options := credentials.StoreOptions{DetectDefaultNativeStore: true}
	var logins credentials.Store
	logins, err := credentials.NewStore(cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry/config.json")), options)
	if err != nil {
		return nil, fmt.Errorf("reading Helm's registry logins: %w", err)
	}
	if docker, err := credentials.NewStoreFromDocker(options); err == nil {
		logins = credentials.NewStoreWithFallbacks(logins, docker)
	}
	client := &http.Client{Transport: retry.NewTransport(newTransport()), Timeout: downloadTimeout, CheckRedirect: checkRedirect}
	return &auth.Client{Client: client, Credential: credentials.Credential(logins), Cache: auth.NewCache()}, nil
}

func findLayer(ctx context.Context, repo *remote.Repository, version string) (ocispec.Descriptor, error) {
	tag, err := chooseTag(ctx, repo, version)
	if err != nil {
		return ocispec.Descriptor{}, err
	}
	descriptor, body, err := repo.FetchReference(ctx, tag)
	if err != nil {
		return ocispec.Descriptor{}, err
	}
	defer body.Close()
	var manifest ocispec.Manifest
	if descriptor.Size <= maxManifestBytes {
		text, err := content.ReadAll(body, descriptor)
		if err == nil {
			err = json.Unmarshal(text, &manifest)
		}
		if err != nil {
			return ocispec.Descriptor{}, fmt.Errorf("reading the manifest of %s: %w", tag, err)
		}
	}
	for _, layer := range manifest.Layers {
		if slices.Contains(chartLayerTypes, layer.MediaType) {
			return layer, nil
		}
	}
	return ocispec.Descriptor{}, fmt.Errorf("%s is not a Helm chart", tag)
}

func chooseTag(ctx context.Context, repo *remote.Repository, version string) (string, error) {
	if given := repo.Reference.Reference; given != "" {
		return given, nil
	}
	if !isExact(version) {
		tags, err := registry.Tags(ctx, repo)
		if err != nil {
			return "", err
		}
		for i, tag := range tags {
			tags[i] = strings.ReplaceAll(tag, "_", "+")
		}
		if version, err = chooseVersion(tags, version); err != nil {
			return "", err
		}
	}
	return strings.ReplaceAll(version, "+", "_"), nil
}

// isExact tells a version from a range.
func isExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}
