package guard

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/resources"
)

func TestOwnership(t *testing.T) {
	known := record.Apps{Records: []*record.Record{record.New("prod", "billing", "2")}, Complete: true}
	for name, test := range map[string]struct {
		// label is that of the live object. This app's is 1, and no app has 3.
		label      string
		flags      Ownership
		appsHidden bool
		appsErr    error
		want       string
		adopted    bool
	}{
		"ours":                      {label: "1"},
		"of no app":                 {want: "pass PlanOptions.Adopt"},
		"adopted":                   {flags: Ownership{Adopt: true}, adopted: true},
		"of another app":            {label: "2", flags: Ownership{Adopt: true}, want: "pass PlanOptions.AdoptFrom billing"},
		"moved":                     {label: "2", flags: Ownership{AdoptFrom: []string{"prod/billing"}}, adopted: true},
		"overridden":                {label: "3", flags: Ownership{Override: true}, adopted: true},
		"of an unknown app":         {label: "3", flags: Ownership{Adopt: true}, want: "OverrideOwnership"},
		"perhaps ours":              {label: "3", flags: Ownership{MayHaveLostRecord: true}, want: "pass PlanOptions.Adopt to recover it"},
		"recovered":                 {label: "3", flags: Ownership{MayHaveLostRecord: true, Adopt: true}, want: "the app's record is missing"},
		"of an app out of sight":    {label: "3", flags: Ownership{MayHaveLostRecord: true, Adopt: true}, appsHidden: true, want: "OverrideOwnership"},
		"the apps cannot be listed": {label: "2", flags: Ownership{Override: true}, appsErr: errors.New("listing failed"), want: "listing failed"},
	} {
		t.Run(name, func(t *testing.T) {
			desired, live := object(t, "ConfigMap", "a"), object(t, "ConfigMap", "a")
			manifest.SetAnnotation(live, names.Identity, manifest.Identity(live))
			if test.label != "" {
				live.SetLabels(map[string]string{names.AppLabel: test.label})
			}
			g := test.flags
			g.LabelKey, g.LabelValue = names.AppLabel, "1"
			g.Apps = func() (record.Apps, error) {
				return record.Apps{Records: known.Records, Complete: !test.appsHidden}, test.appsErr
			}
			adoption, err := g.Check([]*resources.Object{desired}, map[resources.Key]*resources.Object{live.Key(): live})
			if test.want != "" {
				require.ErrorContains(t, err, test.want)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.adopted, adoption.FromOtherApps || len(adoption.Unlabelled) > 0)
		})
	}
}
