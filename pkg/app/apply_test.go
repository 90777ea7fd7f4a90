package app_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/testcluster"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/resources"
)

func TestApplyRefusesAnEditedListOfSteps(t *testing.T) {
	target := testcluster.Get(t)
	deployer, err := app.New(target.Config, app.Ref{Name: "edited", Namespace: target.Namespace(t)}, nil)
	require.NoError(t, err)
	objects, err := resources.Parse("app.yml", []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"))
	require.NoError(t, err)
	plan, err := deployer.Plan(t.Context(), app.Input{Objects: objects}, app.PlanOptions{})
	require.NoError(t, err)

	plan.Steps = plan.Steps[1:]
	_, err = deployer.Apply(t.Context(), plan, app.ApplyOptions{})
	require.ErrorContains(t, err, "was edited")
	_, err = deployer.History(t.Context())
	require.ErrorIs(t, err, app.ErrNotFound)
}
