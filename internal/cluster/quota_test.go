package cluster

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestQuotaExcess(t *testing.T) {
	for message, want := range map[string]int{
		"exceeded quota: q, requested: secrets=1, used: secrets=2, limited: secrets=2":                                                 1,
		"exceeded quota: q, requested: secrets=1, used: secrets=1004, limited: secrets=1k":                                             5,
		"exceeded quota: q, requested: count/secrets=1,secrets=1, used: count/secrets=9,secrets=9, limited: count/secrets=7,secrets=9": 3,
		"status unknown for quota: q, resources: secrets":                                                                              0,
	} {
		err := apierrors.NewForbidden(schema.GroupResource{Resource: "secrets"}, "a", errors.New(message))
		_, excess := QuotaExcess(err)
		assert.Equal(t, want, excess, message)
		assert.Equal(t, want > 0, IsOverQuota(err), message)
	}
}
