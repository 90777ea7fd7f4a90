package config

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// YieldsBeyond returns a Config document with the yield rules that another Config lacks, or nil if there are none.
func (c *Config) YieldsBeyond(other *Config) (*resources.Object, error) {
	yields := slices.DeleteFunc(slices.Clone(c.Field), func(rule fieldRule) bool {
		return rule.Policy != "yield" || slices.ContainsFunc(other.Field, func(known fieldRule) bool { return reflect.DeepEqual(known, rule) })
	})
	if len(yields) == 0 {
		return nil, nil
	}
	encoded, err := json.Marshal(document{APIVersion: names.OwnConfigVersion, Kind: names.ConfigKind, rules: rules{Field: yields}})
	if err != nil {
		return nil, err
	}
	var content map[string]any
	err = json.Unmarshal(encoded, &content)
	return resources.New(content), err
}
