package fetch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/Masterminds/semver/v3"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"helm.sh/helm/v4/pkg/cli"
	"helm.sh/helm/v4/pkg/registry"
	"oras.land/oras-go/v2"
	orasregistry "oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/retry"

	"github.com/deployer/deployer/internal/cache"
	"github.com/deployer/deployer/pkg/option"
)

var (
	manifestTypes = []string{ocispec.MediaTypeImageIndex, ocispec.MediaTypeImageManifest, "application/vnd.docker.distribution.manifest.v2+json"}
	chartTypes    = []string{registry.ChartLayerMediaType, registry.LegacyChartLayerMediaType}
)

func (f *fetcher) fromRegistry(ctx context.Context, r repository, name, version string) (archive, error) {
	return f.inRegistry(ctx, r, name, func(client *registry.Client, ref orasregistry.Reference) (a archive, err error) {
		var tag string
		if ref.Reference == "" {
			if tag, err = chooseTag(client, ref.String(), version); err != nil {
				return a, err
			}
			ref.Reference = tag
		}
		a, err = pullLayers(client.Generic(), ref.String(), f.Verify)
		a.version = tag
		return a, err
	})
}

// registryWork is done with a client for a chart's registry.
type registryWork func(*registry.Client, orasregistry.Reference) (archive, error)

func (f *fetcher) inRegistry(ctx context.Context, r repository, name string, work registryWork) (archive, error) {
	// A tag cannot hold the plus of a version, so Helm writes an underscore.
	ref, err := orasregistry.ParseReference(strings.ReplaceAll(path.Join(r.url.Host, r.url.Path, name), "+", "_"))
	if err != nil {
		return archive{}, errors.New("not a valid reference: expected HOST/PATH after the scheme, with an optional :TAG or @DIGEST")
	}
	a, err := f.withClient(ctx, r, ref, work, f.PlainHTTP)
	if host := r.url.Hostname(); errors.Is(err, http.ErrSchemeMismatch) && (host == "localhost" || net.ParseIP(host).IsLoopback()) {
		a, err = f.withClient(ctx, r, ref, work, true)
	}
	switch {
	case errors.Is(err, http.ErrSchemeMismatch):
		err = fmt.Errorf("the registry has no TLS; %s accepts that", option.PlainHTTP)
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		err = fmt.Errorf("the registry wants a login: run helm registry login %s, or docker login", ref.Registry)
	}
	return a, err
}

func (f *fetcher) withClient(ctx context.Context, r repository, ref orasregistry.Reference, work registryWork, plainHTTP bool) (archive, error) {
	options := []registry.ClientOption{
		registry.ClientOptCredentialsFile(cli.New().RegistryConfig), registry.ClientOptBasicAuth(r.Username, r.Password), registry.ClientOptEnableCache(true),
	}
	if plainHTTP {
		r.url, options = &url.URL{Scheme: "http", Host: r.url.Host}, append(options, registry.ClientOptPlainHTTP())
	}
	transport := retry.NewTransport(f.transport(ctx, r, "oci://"+ref.String(), registryContent))
	client, err := registry.NewClient(append(options, registry.ClientOptHTTPClient(&http.Client{Transport: transport}))...)
	if err != nil {
		return archive{}, fmt.Errorf("reading Helm's registry logins: %w", err)
	}
	return work(client, ref)
}

func chooseTag(client *registry.Client, chart, version string) (string, error) {
	if isExact(version) {
		return version, nil
	}
	// A short version such as 1.2 is a tag if there is one, and else a range.
	if _, err := semver.NewVersion(version); err == nil {
		if _, err := client.Resolve(chart + ":" + version); err == nil {
			return version, nil
		}
	}
	tags, err := client.Tags(chart)
	if err != nil {
		return "", err
	}
	return chooseVersion(tags, version)
}

// pullLayers does what Client.Pull does, but downloads no package that is in the cache or too large.
func pullLayers(client *registry.GenericClient, ref string, signed bool) (a archive, _ error) {
	types := slices.Concat(manifestTypes, chartTypes)
	if signed {
		types = append(types, registry.ProvLayerMediaType)
	}
	var cached atomic.Value
	pulled, err := client.PullGeneric(ref, registry.GenericPullOptions{AllowedMediaTypes: types, PreCopy: func(_ context.Context, layer ocispec.Descriptor) error {
		if layer.Size > MaxBytes {
			return ErrTooLarge
		}
		if data := cache.Charts.ReadContent(layer.Digest); data != nil && slices.Contains(chartTypes, layer.MediaType) {
			cached.Store(data)
			return oras.SkipNode
		}
		return nil
	}})
	if err != nil {
		return a, err
	}
	a.data, _ = cached.Load().([]byte)
	for _, layer := range pulled.Descriptors {
		switch data, err := client.GetDescriptorData(pulled.MemoryStore, layer); {
		case err != nil:
			return a, err
		case slices.Contains(chartTypes, layer.MediaType):
			a.data = data
			cache.Charts.WriteContent(data)
		case layer.MediaType == registry.ProvLayerMediaType:
			a.provenance = data
		}
	}
	if a.data == nil {
		return a, fmt.Errorf("%s is not a Helm chart", ref)
	}
	return a, nil
}

// isExact tells a version from a range.
func isExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}
