package dependency

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
)

const syncWave = "argocd.argoproj.io/sync-wave"

// SyncWaves makes each of Argo CD's sync waves wait until the one before is ready.
// An object without the annotation is in wave 0.
func SyncWaves(steps []*clusterapply.Step) ([]clusterapply.Dependency, error) {
	waves := map[int][]*clusterapply.Step{}
	var errs []error
	for _, step := range steps {
		if step.Hook || !stays(step) {
			continue
		}
		wave, err := strconv.Atoi(cmp.Or(strings.TrimSpace(manifest.Annotation(step.Desired, syncWave)), "0"))
		if err != nil {
			errs = append(errs, step.Desired.At("metadata.annotations."+syncWave).Errorf("%s must be a whole number, so it counts as 0", syncWave))
		}
		waves[wave] = append(waves[wave], step)
	}
	var all []clusterapply.Dependency
	numbers := slices.Sorted(maps.Keys(waves))
	for i := 1; i < len(numbers); i++ {
		all = append(all, clusterapply.Dependency{First: waves[numbers[i-1]], Then: waves[numbers[i]]})
	}
	return all, errors.Join(errs...)
}
