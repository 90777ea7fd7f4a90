package app

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app/internal/metadata"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// desiredSet is an app's manifests, cleaned, named and in their namespaces:
// what a revision stores. Planning does not change them.
type desiredSet struct {
	config *config.Config
	// objects are sorted by key.
	objects []*resources.Object
	// mistakes are those of the manifests that were left out. The rest is
	// still planned, so that all mistakes are reported at once.
	mistakes error

	rendering
	// commit may wait for git.
	commit func() history.Commit
	// reread is set if the manifests depend on the app's state.
	reread setReader
}

// withDocuments returns the objects and the Config documents.
func (d *desiredSet) withDocuments() []*resources.Object {
	return slices.Concat(d.objects, d.config.Documents())
}

// newDesiredSet checks manifests, and cleans, names and places them in place. release is nil unless they came from a chart.
func (a *App) newDesiredSet(ctx context.Context, objects []*resources.Object, release *chartstate.Release, r *request, mapNamespace func(written, fallback string) (string, error)) (*desiredSet, error) {
	cfg, objects, err := config.Extract(objects, a.warn.err)
	if err != nil {
		return nil, err
	}
	table, err := a.newKindTable(ctx, slices.Concat(r.earlierManifests(), objects))
	if err != nil {
		return nil, err
	}
	table.tolerate = r.tolerate(a.warn)

	set := &desiredSet{commit: func() history.Commit { return r.commit }, config: cfg}
	set.Release = release
	var mistakes []error
	var records []string
	for i, o := range objects {
		hook, err := r.hook(o)
		if o.GetName() == "" {
			o.SetName(a.generatedName(o, r, i, hook != nil))
		}
		err = errors.Join(err, diff.Normalize(o), metadata.CheckAnnotations(o, r.tolerate(a.warn)), table.place(o, mapNamespace, a.ref.Namespace))
		switch {
		// A hook that is only stored is checked when it is to run; its kind may not exist before.
		case err != nil && r.mayWrite(o):
			mistakes = append(mistakes, err)
		case record.IsRecord(o):
			records = append(records, fmt.Sprintf("Resource '%s' has a disallowed label 'kapp.k14s.io/is-app' (%s)", o, o.Source))
		default:
			set.objects = append(set.objects, o)
		}
	}
	set.objects = sortedByKey(set.objects)
	set.mistakes = errors.Join(errors.Join(mistakes...), manifest.ErrorList("Disallowed labels errors", records), set.dropRepeats(r, r.tolerate(a.warn)))
	return set, nil
}

// generatedName completes a generateName as the server would, because a plan needs each object's
// name. A hook gets the same name each time; otherwise every deploy would count as a change and
// run it.
func (a *App) generatedName(o *resources.Object, r *request, position int, hook bool) string {
	seed := strconv.FormatInt(r.now.UnixNano(), 10)
	if hook {
		seed = a.ref.StateNamespace + "/" + a.ref.Name
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d", seed, position))
	return fmt.Sprintf("%.57s%x", o.GetGenerateName(), sum[:3])
}

func sortedByKey(objects []*resources.Object) []*resources.Object {
	return lists.SortedBy(objects, func(o *resources.Object) string { return o.Key().String() })
}

// dropRepeats keeps one of each object. A file that is named twice is no mistake, nor are subcharts that render the
// same object alike, and a hook may share its name with any other object.
func (d *desiredSet) dropRepeats(r *request, lenient func(error)) error {
	var lines []string
	var kept []*resources.Object
	sameKey := 0 // where the kept objects of the current key begin
	for _, again := range d.objects {
		if len(kept) > 0 && kept[sameKey].Key() != again.Key() {
			sameKey = len(kept)
		}
		i := slices.IndexFunc(kept[sameKey:], func(first *resources.Object) bool {
			return !r.isHook(first) && !r.isHook(again) || reflect.DeepEqual(first.Object, again.Object)
		})
		if i < 0 {
			kept = append(kept, again)
			continue
		}
		first := kept[sameKey+i]
		places := fmt.Sprintf("(%s and %s)", first.Source, again.Source)
		line := fmt.Sprintf("Found resource '%s' multiple times %s", first, places)
		switch {
		case !reflect.DeepEqual(first.Object, again.Object):
			lines = append(lines, fmt.Sprintf("Found resource '%s' multiple times with different content %s", first, places))
		case first.Source.String() == again.Source.String(), r.isHook(first), d.Release != nil:
		case lenient != nil:
			lenient(errors.New(line))
		default:
			lines = append(lines, line)
		}
	}
	d.objects = kept
	return manifest.ErrorList("Uniqueness errors", lines)
}
