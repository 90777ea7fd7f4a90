package chart

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
)

// loadedChart is a chart with all its dependencies.
type loadedChart struct {
	*helmchart.Chart
	// folder is empty for a package.
	folder   string
	warnings []string
	// files is a fingerprint of them all.
	files string
}

// load finds a chart that can be installed, and completes its dependencies.
func (f *fetcher) load(ctx context.Context, ref, repo, version string) (*loadedChart, error) {
	c, err := f.locate(ctx, ref, repo, version)
	if err != nil {
		return nil, err
	}
	switch metadata := c.Metadata; {
	case metadata.APIVersion != helmchart.APIVersionV1 && metadata.APIVersion != helmchart.APIVersionV2:
		return nil, fmt.Errorf("its apiVersion is %s, and only v1 and v2 are supported", metadata.APIVersion)
	case metadata.Type == "library":
		return nil, errors.New("a library chart cannot be deployed")
	case version != "" && version != metadata.Version && !chartutil.IsCompatibleRange(version, metadata.Version):
		return nil, fmt.Errorf("its version is %s, which does not match %s", metadata.Version, version)
	case metadata.Deprecated:
		c.warnings = append(c.warnings, fmt.Sprintf("chart %s is deprecated", metadata.Name))
	}
	for _, template := range c.Templates {
		if bytes.HasPrefix(template.Data, []byte("\xff\xfe")) || bytes.HasPrefix(template.Data, []byte("\xfe\xff")) {
			return nil, fmt.Errorf("%s is in UTF-16; save it as UTF-8", template.Name)
		}
	}
	if err := f.addDependencies(ctx, c, 0); err != nil {
		return nil, err
	}
	c.files = digestFiles(c.Chart)
	return c, nil
}

func (f *fetcher) locate(ctx context.Context, ref, repo, version string) (*loadedChart, error) {
	switch {
	case repo != "":
		return unpack(f.fromRepo(ctx, repo, ref, version))
	case strings.HasPrefix(ref, ociScheme):
		return unpack(f.fromRegistry(ctx, ref, version))
	case isURL(ref):
		return unpack(f.fromURL(ctx, ref))
	}
	_, err := os.Stat(ref)
	if err == nil {
		return loadPath(ref)
	}
	repoName, name, found := strings.Cut(ref, "/")
	if !errors.Is(err, fs.ErrNotExist) || filepath.IsAbs(ref) || strings.HasPrefix(ref, ".") {
		return nil, errors.Unwrap(err)
	}
	if !found {
		return nil, errors.New("no such folder or package; a chart in a repository needs --repo URL or the form REPO/NAME")
	}
	listed, err := repositoryNamed(repoName)
	if err != nil {
		return nil, fmt.Errorf("no such folder or package, and %w", err)
	}
	return unpack(f.fromRepo(ctx, listed.URL, name, version))
}

// fromRepo downloads a chart from a repository or a registry.
func (f *fetcher) fromRepo(ctx context.Context, repo, name, version string) ([]byte, error) {
	if strings.HasPrefix(repo, ociScheme) {
		return f.fromRegistry(ctx, strings.TrimSuffix(repo, "/")+"/"+name, version)
	}
	return f.fromRepository(ctx, repo, name, version)
}

func isURL(ref string) bool { return strings.Contains(ref, "://") }
