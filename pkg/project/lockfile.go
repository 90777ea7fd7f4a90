package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/manifest/aliases"
	"github.com/deployer/deployer/internal/manifest/syntax"
	"github.com/deployer/deployer/internal/values"
	"github.com/deployer/deployer/pkg/source/chart"
)

const lockFormat = 1

// LockedChart is an entry of the lock: the package that an app gets for its chart, or for a dependency of it.
type LockedChart struct {
	App     string `yaml:"app"`
	Chart   string `yaml:"chart"`
	Repo    string `yaml:"repo,omitempty"`
	Range   string `yaml:"range,omitempty"`
	Version string `yaml:"version"`
	Digest  string `yaml:"digest"`
}

func compareRequests(a, b LockedChart) int {
	return cmp.Or(cmp.Compare(a.App, b.App), cmp.Compare(a.Chart, b.Chart), cmp.Compare(a.Repo, b.Repo), cmp.Compare(a.Range, b.Range))
}

type lockFile struct {
	Format int           `yaml:"format"`
	Charts []LockedChart `yaml:"charts"`
}

// LockPath returns where a project file's lock is: deployer.lock for deployer.yaml.
func LockPath(project string) string {
	return strings.TrimSuffix(project, filepath.Ext(project)) + ".lock"
}

// readLock returns nil if the project has no lock.
func readLock(project string) (*lockFile, error) {
	path, lock := LockPath(project), &lockFile{}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	data, err := values.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the lock: %w", err)
	}
	if err = aliases.Check(data); err == nil {
		err = yaml.Unmarshal(data, lock)
	}
	if lock.Format > lockFormat {
		return nil, fmt.Errorf("%s has format %d, which needs a newer deployer", path, lock.Format)
	} else if err = cmp.Or(err, lock.check()); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; restore it, or delete it and run deployer lock", path, err)
	}
	return lock, nil
}

func (l *lockFile) check() error {
	if l.Format != lockFormat {
		return errors.New("it names no format")
	}
	slices.SortStableFunc(l.Charts, compareRequests)
	for i, c := range l.Charts {
		if c.Version == "" || digest.Digest(c.Digest).Validate() != nil {
			return fmt.Errorf("the chart %q of the app %q lacks a version or a valid digest", c.Chart, c.App)
		} else if i > 0 && compareRequests(c, l.Charts[i-1]) == 0 && c != l.Charts[i-1] {
			return fmt.Errorf("the chart %q of the app %q is pinned twice", c.Chart, c.App)
		}
	}
	return nil
}

// of returns what limits an app's chart, or nil for no lock.
func (l *lockFile) of(app string) *chart.Lock {
	if l == nil {
		return nil
	}
	return &chart.Lock{Pins: l.pins(func(c LockedChart) bool { return c.App == app })}
}

func (l *lockFile) pins(wanted func(LockedChart) bool) (pins []chart.Pin) {
	for _, c := range l.Charts {
		pin := chart.Pin{Chart: c.Chart, Repo: c.Repo, Range: c.Range, Version: c.Version, Digest: c.Digest}
		if wanted(c) && !slices.Contains(pins, pin) {
			pins = append(pins, pin)
		}
	}
	return pins
}

// write renames the file into place, so that a deploy never reads half of it.
func (l *lockFile) write(project string) error {
	path := LockPath(project)
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	text, _ := syntax.Format(l) // it has only texts and a number
	_, err = file.WriteString("# The charts that deploys use. 'deployer lock' writes this file; commit it.\n" + text)
	if err = errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
