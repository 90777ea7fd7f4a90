package kapp

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/resources"
)

func TestGroupValidation(t *testing.T) {
	const missing = "Expected 'kind' on resource '/a (v1) cluster' to be non-empty (file 'f' doc 1)"
	other := errors.New("f:9: bad")
	_, mistakes := resources.Parse("f", []byte("{apiVersion: v1, metadata: {name: a}}"))
	require.EqualError(t, GroupValidation(errors.Join(other, mistakes)), "Validation errors:\n- "+missing+"\nf:9: bad")
	assert.Same(t, other, GroupValidation(other))
	assert.NoError(t, GroupValidation(nil))
}
