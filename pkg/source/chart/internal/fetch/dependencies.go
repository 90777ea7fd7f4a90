package fetch

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/deployer/deployer/internal/cache"
	"github.com/deployer/deployer/internal/cluster"
)

// addDependencies fetches the dependencies that a chart's charts/ lacks, or holds in another version than Chart.yaml
// asks for. It leaves the folder as it is. A chart that itself came from charts/ may lack some, as in Helm.
func (f *fetcher) addDependencies(ctx context.Context, c *Chart, depth int, mayLack bool) error {
	if depth > maxNesting {
		return errTooDeep
	}
	outdated := dropOutdated(c.Chart)
	for _, held := range c.Dependencies() {
		subchart := &Chart{Chart: held}
		if err := f.addDependencies(ctx, subchart, depth+1, true); err != nil {
			return fmt.Errorf("dependency %s: %w", held.Name(), err)
		}
		c.Warnings = append(c.Warnings, subchart.Warnings...)
	}
	missing := slices.DeleteFunc(slices.Clone(c.Metadata.Dependencies), func(wanted *helmchart.Dependency) bool {
		return mayLack && outdated[wanted.Name] == "" || slices.ContainsFunc(c.Dependencies(), func(held *helmchart.Chart) bool { return fits(held, wanted) })
	})
	fetched := make([]*Chart, len(missing))
	err := cluster.Each(missing, func(i int, wanted *helmchart.Dependency) (err error) {
		if fetched[i], err = f.dependency(ctx, c, wanted, depth); err == nil || errors.Is(err, errTooDeep) {
			return err
		}
		if held := outdated[wanted.Name]; held != "" {
			err = fmt.Errorf("charts/ holds %s where Chart.yaml asks for %s: %w", held, wanted.Version, err)
		}
		return fmt.Errorf("dependency %s: %w", wanted.Name, err)
	})
	if err != nil {
		return cluster.First(err)
	}
	for _, subchart := range fetched {
		// Two aliases of one chart share one copy.
		same := func(other *helmchart.Chart) bool {
			return other.Name() == subchart.Name() && other.Metadata.Version == subchart.Metadata.Version
		}
		if !slices.ContainsFunc(c.Dependencies(), same) {
			c.AddDependency(subchart.Chart)
			c.Warnings = append(c.Warnings, subchart.Warnings...)
		}
	}
	return nil
}

// dropOutdated removes the subcharts that Chart.yaml lists only in other versions, and returns their versions by name.
// Helm would render them, without their aliases.
func dropOutdated(c *helmchart.Chart) map[string]string {
	outdated := map[string]string{}
	c.SetDependencies(slices.DeleteFunc(slices.Clone(c.Dependencies()), func(held *helmchart.Chart) bool {
		listed := slices.ContainsFunc(c.Metadata.Dependencies, func(wanted *helmchart.Dependency) bool { return wanted.Name == held.Name() })
		if !listed || slices.ContainsFunc(c.Metadata.Dependencies, func(wanted *helmchart.Dependency) bool { return fits(held, wanted) }) {
			return false
		}
		outdated[held.Name()] = held.Metadata.Version
		return true
	})...)
	return outdated
}

func (f *fetcher) dependency(ctx context.Context, parent *Chart, wanted *helmchart.Dependency, depth int) (*Chart, error) {
	if wanted.Repository == "" {
		return nil, errors.New("it is not in charts/, and Chart.yaml names no repository for it")
	}
	if path, local := strings.CutPrefix(wanted.Repository, "file://"); local {
		return f.localDependency(ctx, parent, wanted, path, depth)
	}
	r, err := findRepository(wanted.Repository)
	if err != nil {
		return nil, err
	}
	if parent.Folder == "" && !r.isBuiltIn() {
		return nil, errors.New("the package lacks it, and may not run this machine's plugins")
	}
	version, err := lockedVersion(parent.Lock, wanted)
	if err != nil {
		return nil, err
	}
	return f.remoteDependency(ctx, r, wanted, version, parent.Lock != nil && isExact(version) && !f.Verify)
}

// remoteDependency needs the network only once for a version that Chart.lock pins.
func (f *fetcher) remoteDependency(ctx context.Context, r repository, wanted *helmchart.Dependency, version string, locked bool) (subchart *Chart, err error) {
	if locked && f.Lock == nil {
		subchart, err = f.cachedDependency(ctx, r, wanted, version)
	} else {
		subchart, err = f.remote(ctx, r, wanted.Repository, wanted.Name, version)
	}
	switch {
	case err != nil:
		return nil, err
	case !fits(subchart.Chart, wanted):
		return nil, fmt.Errorf("the repository's package holds %s %s", subchart.Name(), subchart.Metadata.Version)
	case f.Lock == nil && !isExact(version):
		subchart.Warnings = []string{fmt.Sprintf("no Chart.lock pins dependency %s, so this deploy takes its newest match, %s", wanted.Name, subchart.Metadata.Version)}
	}
	return subchart, nil
}

func (f *fetcher) cachedDependency(ctx context.Context, r repository, wanted *helmchart.Dependency, version string) (*Chart, error) {
	address := r.URL
	if r.isBuiltIn() {
		address = WithoutCredentials(address)
	}
	key := digest.FromString(address + " " + wanted.Name + " " + version)
	if data := cache.Charts.ReadPinned(key); data != nil {
		return f.open(archive{data: data}, nil)
	}
	a, err := f.download(ctx, r, wanted.Name, version)
	subchart, err := f.open(a, err)
	if err == nil && fits(subchart.Chart, wanted) {
		cache.Charts.WritePinned(key, a.data)
	}
	return subchart, err
}

func (f *fetcher) localDependency(ctx context.Context, parent *Chart, wanted *helmchart.Dependency, path string, depth int) (*Chart, error) {
	if parent.Folder == "" {
		return nil, errors.New("the package lacks it, and may not read this machine's files")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(parent.Folder, path)
	}
	subchart, err := f.loadPath(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if !satisfies(wanted.Version, subchart.Metadata.Version) {
		return nil, fmt.Errorf("%s has version %s, which does not match %s", path, subchart.Metadata.Version, wanted.Version)
	}
	return subchart, f.addDependencies(ctx, subchart, depth+1, false)
}

// lockedVersion returns the version that the lock pins, or without a lock the wanted range.
func lockedVersion(lock *helmchart.Lock, wanted *helmchart.Dependency) (string, error) {
	if lock == nil {
		return wanted.Version, nil
	}
	for _, pinned := range lock.Dependencies {
		// The lock holds the URL of a repository that Chart.yaml names by its alias.
		if pinned != nil && pinned.Name == wanted.Name && satisfies(wanted.Version, pinned.Version) && (pinned.Repository == wanted.Repository || !IsURL(wanted.Repository)) {
			return pinned.Version, nil
		}
	}
	return "", errors.New("Chart.lock is out of date with Chart.yaml; run helm dependency update, or delete the lock")
}

func fits(c *helmchart.Chart, wanted *helmchart.Dependency) bool {
	return c.Name() == wanted.Name && satisfies(wanted.Version, c.Metadata.Version)
}

func satisfies(wanted, version string) bool {
	return wanted == "" || wanted == version || chartutil.IsCompatibleRange(wanted, version)
}
