package chart

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/deployer/deployer/internal/cluster"
)

// addDependencies fetches the dependencies that a chart's charts/ lacks. It leaves the folder as it is.
func (f *fetcher) addDependencies(ctx context.Context, c *loadedChart, depth int) error {
	if depth > maxNesting {
		return errTooDeep
	}
	var missing []*helmchart.Dependency
	for _, wanted := range c.Metadata.Dependencies {
		named := func(subchart *helmchart.Chart) bool { return subchart.Name() == wanted.Name }
		if !slices.ContainsFunc(c.Dependencies(), named) {
			missing = append(missing, wanted)
		}
	}
	fetched := make([]*loadedChart, len(missing))
	err := cluster.Each(missing, func(i int, wanted *helmchart.Dependency) (err error) {
		if fetched[i], err = f.dependency(ctx, c, wanted, depth); err != nil && !errors.Is(err, errTooDeep) {
			err = fmt.Errorf("dependency %s: %w", wanted.Name, err)
		}
		return err
	})
	if err != nil {
		return cluster.First(err)
	}
	for _, subchart := range fetched {
		// Two aliases of one chart share one copy.
		same := func(other *helmchart.Chart) bool { return describe(other.Metadata) == describe(subchart.Metadata) }
		if !slices.ContainsFunc(c.Dependencies(), same) {
			c.AddDependency(subchart.Chart)
			c.warnings = append(c.warnings, subchart.warnings...)
		}
	}
	return nil
}

func (f *fetcher) dependency(ctx context.Context, parent *loadedChart, wanted *helmchart.Dependency, depth int) (*loadedChart, error) {
	repo := wanted.Repository
	if repo == "" {
		return nil, errors.New("it is not in charts/, and Chart.yaml names no repository for it")
	}
	if path, local := strings.CutPrefix(repo, "file://"); local {
		return f.localDependency(ctx, parent, wanted, path, depth)
	}
	if name := strings.TrimPrefix(strings.TrimPrefix(repo, "alias:"), "@"); name != repo {
		listed, err := repositoryNamed(name)
		if err != nil {
			return nil, err
		}
		repo = listed.URL
	}
	version, err := lockedVersion(parent.Lock, wanted)
	if err != nil {
		return nil, err
	}
	download := func() ([]byte, error) { return f.fromRepo(ctx, repo, wanted.Name, version) }
	if isExact(version) {
		return unpack(cachedPin(repo, wanted.Name, version, download))
	}
	subchart, err := unpack(download())
	if err == nil {
		subchart.warnings = append(subchart.warnings, fmt.Sprintf("no Chart.lock pins dependency %s, so this deploy takes its newest match, %s", wanted.Name, subchart.Metadata.Version))
	}
	return subchart, err
}

func (f *fetcher) localDependency(ctx context.Context, parent *loadedChart, wanted *helmchart.Dependency, path string, depth int) (*loadedChart, error) {
	if parent.folder == "" {
		return nil, errors.New("the package lacks it, and may not read this machine's files")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(parent.folder, path)
	}
	subchart, err := loadPath(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if !satisfies(wanted, subchart.Metadata.Version) {
		return nil, fmt.Errorf("%s has version %s, which does not match %s", path, subchart.Metadata.Version, wanted.Version)
	}
	return subchart, f.addDependencies(ctx, subchart, depth+1)
}

// lockedVersion returns the version that the lock pins, or without a lock the wanted range.
func lockedVersion(lock *helmchart.Lock, wanted *helmchart.Dependency) (string, error) {
	if lock == nil {
		return wanted.Version, nil
	}
	for _, pinned := range lock.Dependencies {
		// The lock holds the URL of a repository that Chart.yaml names by its alias.
		if pinned != nil && pinned.Name == wanted.Name && satisfies(wanted, pinned.Version) && (pinned.Repository == wanted.Repository || !isURL(wanted.Repository)) {
			return pinned.Version, nil
		}
	}
	return "", errors.New("Chart.lock is out of date with Chart.yaml; run helm dependency update, or delete the lock")
}

func satisfies(wanted *helmchart.Dependency, version string) bool {
	return wanted.Version == "" || chartutil.IsCompatibleRange(wanted.Version, version)
}
