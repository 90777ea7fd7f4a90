// Package metadata checks a manifest's annotations, and sets the labels and annotations that it gets before it is planned.
package metadata

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// choices lists the values of the annotations that have a fixed set, besides the empty one.
var choices = map[string][]string{
	names.CreateStrategy:        {"fallback-on-update", "fallback-on-update-or-noop"},
	names.UpdateStrategy:        {"fallback-on-replace", "always-replace", "skip"},
	names.DeleteStrategy:        {"orphan"},
	names.DeployLogs:            {"for-new", "for-existing", "for-new-or-existing"},
	names.Nonce:                 {},
	names.DisableAssociatedWait: {},
}

var ownAnnotations = []string{names.ForceFields, names.YieldFields, names.CreateOnlyFields, names.Protect}

// CheckAnnotations reports unknown "deployer/" annotations, and invalid values in kapp's and deployer's annotations. If
// warn is set, the unknown ones go to it instead.
func CheckAnnotations(o *resources.Object, warn func(error)) error {
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(manifest.Map(o.Object, "metadata", "annotations"))) {
		at := func() *resources.Object { return o.At("metadata.annotations." + key) }
		if strings.HasPrefix(key, "deployer/") && !slices.Contains(ownAnnotations, key) && key != names.StateOf {
			err := at().Errorf("unknown annotation %s: deployer knows %s", key, strings.Join(ownAnnotations, ", "))
			if warn != nil {
				warn(err)
			} else {
				errs = append(errs, err)
			}
		} else if err := checkValue(o, key); err != nil {
			errs = append(errs, at().Errorf("annotation %s: %w", key, err))
		}
	}
	return errors.Join(errs...)
}

func checkValue(o *resources.Object, key string) error {
	value := manifest.Annotation(o, key)
	switch key {
	case names.RenewDuration:
		_, err := time.ParseDuration(value)
		return err
	case names.NumVersions:
		if n, err := strconv.Atoi(value); err != nil || n < 1 {
			return errors.New("must be a whole number of at least 1")
		}
	case names.ForceFields, names.YieldFields, names.CreateOnlyFields:
		return CheckPaths(manifest.AnnotationLines(o, key))
	}
	return CheckChoice(key, value)
}

// CheckChoice checks the value of an annotation that has a fixed set of them.
func CheckChoice(key, value string) error {
	allowed, fixed := choices[key]
	switch {
	case !fixed || value == "" || slices.Contains(allowed, value):
		return nil
	case len(allowed) == 0:
		return errors.New("must be empty")
	}
	return errors.New("unknown value " + strconv.Quote(value) + ": use " + strings.Join(allowed, " or "))
}

// CheckPaths checks the syntax of field paths.
func CheckPaths(paths []string) error {
	var errs []error
	for _, path := range paths {
		_, err := fields.ParsePattern(path)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// SetNonce sets the nonce annotation, if an object has it, to the current time, so that every deploy updates the object.
func SetNonce(o *resources.Object, now time.Time) {
	if manifest.HasAnnotation(o, names.Nonce) {
		manifest.SetAnnotation(o, names.Nonce, strconv.FormatInt(now.UnixNano(), 10))
	}
}

// Renew sets the last-renewed-time annotation to now once an object's renew-duration has passed, which forces an
// update. Until then it copies the live object's value.
func Renew(o, live *resources.Object, now time.Time) {
	if !manifest.HasAnnotation(o, names.RenewDuration) {
		return
	}
	duration, _ := time.ParseDuration(manifest.Annotation(o, names.RenewDuration))
	last := manifest.Annotation(live, names.LastRenewed)
	since, err := time.Parse(time.RFC3339, last)
	// A new version or a replacement inherits the annotation of the object before it, so count from its
	// creation if that is later.
	if created := live.GetCreationTimestamp().Time; err != nil || since.Before(created) {
		since = created
	}
	if now.After(since.Add(duration)) {
		last = now.UTC().Format(time.RFC3339)
	}
	if last != "" {
		manifest.SetAnnotation(o, names.LastRenewed, last)
	}
}
