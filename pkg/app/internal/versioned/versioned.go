// Package versioned names the objects that get a new version for each change, and points the other manifests at them.
package versioned

import (
	"cmp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

const defaultNumVersions = 5

// Versions is the outcome of Name.
type Versions struct {
	// Objects are the manifests with their versioned names and references.
	Objects []*resources.Object
	// Kept are the older versions that must not be pruned, and Expired the rest.
	Kept, Expired []resources.Key
	// Predecessors holds, for each new version, the live one before it.
	Predecessors map[resources.Key]*resources.Object

	byName seriesByName
}

// RewriteReferences rewrites a further manifest's references to versioned objects, in place.
func (v Versions) RewriteReferences(o *resources.Object, cfg *config.Config) error {
	return v.byName.rewriteReferences(o, cfg)
}

// series is one versioned manifest and its live versions, oldest first.
type series struct {
	base     *resources.Object
	existing []*resources.Object
	version  int
	isNew    bool
	// leftAlone means that a partial input lacks the manifest. base is then a copy of a live version, used
	// only to rewrite references.
	leftAlone bool
}

func (s *series) name() string {
	return s.base.GetName() + manifest.VersionInfix + strconv.Itoa(s.version)
}

// Name gives each versioned manifest the name of its newest live version, or the next version number if differs
// reports a change. It rewrites the other manifests' references to that name, in place. For a partial input, references
// to a versioned object that it lacks get the newest live version.
func Name(objects []*resources.Object, live map[resources.Key]*resources.Object, partial bool, cfg *config.Config,
	differs func(candidate, live *resources.Object) (bool, error),
) (Versions, error) {
	all, plain := findSeries(objects, live, partial)
	if len(all) == 0 {
		return Versions{Objects: objects}, nil
	}
	byName := seriesByName{}
	for _, s := range all {
		byName[s.base.GetName()] = append(byName[s.base.GetName()], s)
	}
	// A new version changes the versioned objects that refer to it, so repeat until none changes.
	for again := true; again; {
		changed := make([]bool, len(all))
		err := cluster.Each(all, func(i int, s *series) error {
			if s.isNew || s.leftAlone {
				return nil
			}
			candidate, err := s.manifest(byName, cfg)
			if err == nil {
				changed[i], err = differs(candidate, s.existing[len(s.existing)-1])
			}
			return err
		})
		if err != nil {
			return Versions{}, err
		}
		for i, s := range all {
			if changed[i] {
				s.version, s.isNew = s.version+1, true
			}
		}
		again = slices.Contains(changed, true)
	}
	return collect(all, byName, plain, cfg)
}

func findSeries(objects []*resources.Object, live map[resources.Key]*resources.Object, partial bool) (all []*series, plain []*resources.Object) {
	byBase := map[resources.Key]*series{}
	for _, o := range objects {
		if !manifest.HasAnnotation(o, names.Versioned) {
			plain = append(plain, o)
			continue
		}
		byBase[o.Key()] = &series{base: o, version: 1, isNew: true}
		all = append(all, byBase[o.Key()])
		if manifest.HasAnnotation(o, names.VersionedKeepOriginal) {
			plain = append(plain, plainCopy(o, live[o.Key()]))
		}
	}
	plainKeys := manifest.Keys(plain)
	for key, o := range live {
		base, version := manifest.BaseKey(key)
		if version == 0 || !manifest.Deployed(o) || !manifest.HasAnnotation(o, names.Versioned) {
			continue
		}
		if partial && byBase[base] == nil && !plainKeys.Has(base) {
			byBase[base] = &series{base: o.Clone(), leftAlone: true}
			byBase[base].base.SetName(base.Name)
			all = append(all, byBase[base])
		}
		if s := byBase[base]; s != nil {
			s.existing, s.version, s.isNew = append(s.existing, o), max(s.version, version), false
		}
	}
	for _, s := range all {
		slices.SortFunc(s.existing, func(a, b *resources.Object) int {
			_, versionA := manifest.BaseKey(a.Key())
			_, versionB := manifest.BaseKey(b.Key())
			return cmp.Compare(versionA, versionB)
		})
	}
	return all, plain
}

// plainCopy is a versioned manifest under its own name. As for kapp it keeps the annotation,
// unless an earlier release of deployer has written it without.
func plainCopy(o, live *resources.Object) *resources.Object {
	o = o.Clone()
	if live != nil && manifest.HasAnnotation(live, names.VersionedKeepOriginal) && !manifest.HasAnnotation(live, names.Versioned) {
		delete(manifest.Map(o.Object, "metadata", "annotations"), names.Versioned)
	}
	return o
}

func (s *series) manifest(byName seriesByName, cfg *config.Config) (*resources.Object, error) {
	o := s.base.Clone()
	o.SetName(s.name())
	return o, byName.rewriteReferences(o, cfg)
}

// seriesByName spares each manifest a look at the series that it does not name.
type seriesByName map[string][]*series

func (byName seriesByName) rewriteReferences(holder *resources.Object, cfg *config.Config) error {
	if len(byName) == 0 {
		return nil
	}
	referred, err := cfg.ReferredNames(holder)
	if err != nil {
		return err
	}
	for _, name := range sets.List(referred) {
		for _, s := range byName[name] {
			if err := cfg.RewriteReferences(holder, s.base, name, s.name()); err != nil {
				return err
			}
		}
	}
	return nil
}

func collect(all []*series, byName seriesByName, plain []*resources.Object, cfg *config.Config) (Versions, error) {
	versions := Versions{Objects: plain, Predecessors: map[resources.Key]*resources.Object{}, byName: byName}
	for _, o := range plain {
		if err := byName.rewriteReferences(o, cfg); err != nil {
			return Versions{}, err
		}
	}
	for _, s := range all {
		if s.leftAlone {
			continue
		}
		o, err := s.manifest(byName, cfg)
		if err != nil {
			return Versions{}, err
		}
		versions.Objects = append(versions.Objects, o)
		keep, _ := strconv.Atoi(manifest.Annotation(o, names.NumVersions))
		for i, old := range s.existing {
			if len(s.existing)-i > cmp.Or(keep, defaultNumVersions) {
				versions.Expired = append(versions.Expired, old.Key())
				continue
			}
			versions.Kept = append(versions.Kept, old.Key())
			if s.isNew {
				versions.Predecessors[o.Key()] = old
			}
		}
	}
	return versions, nil
}
