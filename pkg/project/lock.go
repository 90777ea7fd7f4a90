package project

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/project/internal/file"
	"github.com/deployer/deployer/pkg/source/chart"
)

// LockChange is an entry of the lock before and after. One of the two is zero if it was added or removed.
type LockChange struct{ Old, New LockedChart }

// Lock writes the project's lock for all environments, and returns what has changed in it. Charts that it has
// already stay as they are. Of the options it takes Apps, Vars, UpdateLock and Progress.
func Lock(ctx context.Context, path string, options Options) ([]LockChange, error) {
	stored, err := readLock(path)
	if err != nil {
		return nil, err
	}
	old := cmp.Or(stored, &lockFile{})
	all := old.pins(func(LockedChart) bool { return true })
	apps, found, err := findCharts(ctx, path, options, func(app string) *chart.Lock {
		if options.UpdateLock {
			return &chart.Lock{Extend: true}
		}
		// With the other apps' pins, one that is renamed keeps its version.
		return &chart.Lock{Pins: slices.Concat(old.of(app).Pins, all), Extend: true}
	})
	if err != nil {
		return nil, err
	}
	next := &lockFile{Format: lockFormat, Charts: lists.Map(found, func(c ChartVersions) LockedChart { return c.LockedChart })}
	for _, c := range old.Charts {
		if len(options.Apps) > 0 && !slices.Contains(apps, c.App) {
			next.Charts = append(next.Charts, c)
		}
	}
	slices.SortStableFunc(next.Charts, compareRequests)
	changes := changesBetween(old.Charts, next.Charts)
	if stored == nil || len(changes) > 0 {
		if err := next.write(path); err != nil {
			return nil, fmt.Errorf("writing the lock: %w", err)
		}
	}
	return changes, nil
}

// changesBetween pairs the entries of an app's chart by their range, or else in their order.
func changesBetween(old, next []LockedChart) (changes []LockChange) {
	gone := slices.DeleteFunc(slices.Clone(old), func(c LockedChart) bool { return slices.Contains(next, c) })
	for _, c := range next {
		if !slices.Contains(old, c) {
			changes = append(changes, LockChange{New: c})
		}
	}
	for _, sameRange := range []bool{true, false} {
		for n, change := range changes {
			i := slices.IndexFunc(gone, func(c LockedChart) bool {
				return c.App == change.New.App && c.Chart == change.New.Chart && (!sameRange || c.Range == change.New.Range)
			})
			if i >= 0 && change.Old.App == "" {
				changes[n].Old = gone[i]
				gone = slices.Delete(gone, i, i+1)
			}
		}
	}
	return append(changes, lists.Map(gone, func(c LockedChart) LockChange { return LockChange{Old: c} })...)
}

// ChartVersions is a remote chart with the newest versions that are published. Neither is older than Version,
// which without a lock is what a deploy would get now.
type ChartVersions struct {
	LockedChart
	NewestInRange, Newest string
	Locked                bool
}

// Outdated reports whether there is a newer version, in the range or outside.
func (c ChartVersions) Outdated() bool { return c.Newest != c.Version }

// Versions returns the remote charts of all environments, in the lock's order. Of the options it takes Apps, Vars and Progress.
func Versions(ctx context.Context, path string, options Options) ([]ChartVersions, error) {
	lock, err := readLock(path)
	if err != nil {
		return nil, err
	}
	_, found, err := findCharts(ctx, path, options, func(app string) *chart.Lock {
		return &chart.Lock{Pins: cmp.Or(lock, &lockFile{}).of(app).Pins, Extend: lock == nil, FindsNewest: true}
	})
	for i := range found {
		found[i].Locked = lock != nil
	}
	return found, err
}

// findCharts fetches the charts of the chosen apps. It also returns the names that those apps have in the lock.
func findCharts(ctx context.Context, path string, options Options, lockOf func(app string) *chart.Lock) (apps []string, _ []ChartVersions, _ error) {
	c, err := open(path, options)
	if err != nil {
		return nil, nil, err
	}
	specs := c.file.ChartApps(ctx)
	for _, name := range options.Apps {
		if len(file.Find(specs, name))+len(file.Find(c.file.Apps, name)) == 0 {
			c.file.Unknown(0, "app", name, lists.Map(c.file.Apps, func(spec file.App) string { return spec.Name.Value }))
		}
	}
	if err := cmp.Or(context.Cause(ctx), c.file.Err()); err != nil {
		return nil, nil, err
	}
	specs = slices.DeleteFunc(specs, func(spec file.App) bool {
		return !c.isNamed(spec) && !slices.Contains(options.Apps, c.file.WrittenName(spec))
	})
	from, found := newSources(c.file, path, options), make([][]ChartVersions, len(specs))
	err = cluster.Each(specs, func(i int, spec file.App) error {
		app, source := c.file.WrittenName(spec), from.origin(spec)
		source.Lock = lockOf(app)
		pins, err := source.Pins(ctx)
		if err != nil {
			return fmt.Errorf("app %s: %w", app, err)
		}
		found[i] = lists.Map(pins, func(p chart.Pin) ChartVersions {
			return ChartVersions{LockedChart: LockedChart{app, p.Chart, p.Repo, p.Range, p.Version, p.Digest}, NewestInRange: p.NewestInRange, Newest: p.Newest}
		})
		return nil
	})
	if err != nil {
		return nil, nil, cluster.First(err)
	}
	order := func(a, b ChartVersions) int { return compareRequests(a.LockedChart, b.LockedChart) }
	all := slices.SortedStableFunc(slices.Values(slices.Concat(found...)), order)
	return append(lists.Map(specs, c.file.WrittenName), options.Apps...), slices.CompactFunc(all, func(a, b ChartVersions) bool { return order(a, b) == 0 }), nil
}
