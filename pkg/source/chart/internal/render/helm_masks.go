package render

import (
	"context"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/engine"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
)

// randomFields returns the fields that differ between two renders of the chart in a record of Helm's. They are masked
// whatever they hold. The record lacks the subcharts, so this only adds to what the release's Secrets tell.
func randomFields(ctx context.Context, stored *helmrelease.Release, deployed []*resources.Object) (fields []redact.Value) {
	options := common.ReleaseOptions{Name: stored.Name, Namespace: stored.Namespace, Revision: stored.Version, IsInstall: true}
	var renders [2][]*resources.Object
	for i := range renders {
		values, err := util.ToRenderValuesWithSchemaValidation(stored.Chart, stored.Config, options, common.DefaultCapabilities, true)
		if err != nil {
			return nil
		}
		files, err := engine.Engine{}.RenderWithContext(ctx, stored.Chart, values)
		maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, notesFile) })
		if err == nil {
			renders[i], err = chartstate.ParseFiles(ctx, files, "")
		}
		if err != nil {
			return nil
		}
	}
	inLists := sets.New[redact.Value]()
	for _, value := range redact.Dependent(renders[0], renders[1]) {
		if value.Text = ""; value.Sole {
			fields = append(fields, value)
		} else {
			inLists.Insert(value)
		}
	}
	// Of a list such as args, only what differs from Helm's own render is masked.
	for _, value := range redact.Dependent(deployed, renders[0]) {
		place := value
		if place.Text = ""; inLists.Has(place) {
			fields = append(fields, value)
		}
	}
	return slices.Compact(fields)
}
