package refusal_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

func TestAListSaysWhyForWhatAndWithWhichConsent(t *testing.T) {
	a, b := resources.Key{Kind: "Secret", Name: "a"}, resources.Key{Kind: "Secret", Name: "b"}
	list := refusal.List{{Text: "d may exist"}, {Object: b, Text: "c is another's", Consent: option.Adopt}}
	list.Addf(a, "a loses %s", "100%")
	list.Addf(b, "b goes")

	err := list.Sorted().Refuse(refusal.DataLoss, "Lost", "Try %s, or pass %s.", option.ReuseValues.String(), option.AllowDataLoss)
	require.EqualError(t, err, "Lost:\n- a loses 100%\n- b goes\n- c is another's\n- d may exist\nTry chart.Source.ReuseValues, or pass PlanOptions.AllowDataLoss.")
	refused, ok := errors.AsType[*refusal.Error](err)
	require.True(t, ok)
	assert.Equal(t, refusal.DataLoss, refused.Reason)
	assert.Equal(t, []resources.Key{a, b}, refused.Objects)
	assert.Equal(t, []option.Name{option.AllowDataLoss, option.Adopt}, refused.Consent)

	assert.NoError(t, refusal.List{}.Refuse(refusal.DataLoss, "Lost", ""))
}

func TestAllFindsJoinedAndWrappedRefusals(t *testing.T) {
	first, second := refusal.Errorf(refusal.Locked, "locked"), refusal.Errorf(refusal.Stale, "stale")
	err := fmt.Errorf("app shop: %w", errors.Join(first, errors.New("other"), fmt.Errorf("later: %w", second)))
	assert.Equal(t, []*refusal.Error{first, second}, refusal.All(err))
	assert.Empty(t, refusal.All(nil))
}
