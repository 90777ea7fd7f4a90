package config

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	configLabel = "kapp.k14s.io/config"
	configKey   = "config.yml"
)

// Extract splits the Config documents from the objects to deploy; a ConfigMap with the config label is
// both. The error lists every mistake with its file and line. An unknown field is an error in deployer's
// Config, and a warning in kapp's.
func Extract(objects []*resources.Object, warn func(error)) (cfg *Config, rest []*resources.Object, err error) {
	merged := *Default()
	found := &findings{warn: warn}
	rest = make([]*resources.Object, 0, len(objects))
	for _, o := range objects {
		if names.IsConfig(o.GetAPIVersion(), o.GetKind()) {
			merged.documents = append(merged.documents, o)
			merged.read(place{findings: found, doc: o})
			continue
		}
		rest = append(rest, o)
		if manifest.HasLabel(o, configLabel) && manifest.Kind(o) == manifest.ConfigMap {
			merged.readConfigMap(o, found)
		}
	}
	if err := errors.Join(found.errs...); err != nil {
		return nil, nil, err
	}
	return &merged, rest, nil
}

func (c *Config) readConfigMap(holder *resources.Object, found *findings) {
	text := manifest.String(holder.Object, "data", configKey)
	holder = holder.At(".data." + configKey)
	docs, err := resources.Parse(configKey, []byte(text))
	switch {
	case err != nil:
		found.errs = append(found.errs, holder.Errorf("%w", err))
	case len(docs) != 1 || !names.IsConfig(docs[0].GetAPIVersion(), docs[0].GetKind()):
		found.errs = append(found.errs, holder.Errorf("has the label %s, so data[%q] must hold exactly one Config", configLabel, configKey))
	default:
		c.read(place{findings: found, doc: docs[0], holder: holder})
	}
}

// read appends the rules of one document.
func (c *Config) read(root place) {
	var doc document
	decode(root.doc.Object, reflect.ValueOf(&doc).Elem(), root)
	checkVersion(doc.MinimumRequiredVersion, root.field("minimumRequiredVersion"))
	checkPreflights(c.Preflight, doc.Preflight, root.field("preflightRules"))
	checkLabels(doc.AdditionalLabels, root.field("additionalLabels"))
	if len(doc.Field) > 0 && doc.APIVersion != names.OwnConfigVersion {
		root.field("fieldRules").warnf("ignored: needs apiVersion %s", names.OwnConfigVersion)
		doc.Field = nil
	}
	if len(doc.Manager) > 0 && doc.APIVersion != names.OwnConfigVersion {
		root.field("managerRules").warnf("ignored: needs apiVersion %s", names.OwnConfigVersion)
		doc.Manager = nil
	}
	c.rules = c.plus(doc.rules)
	written, _ := root.doc.Object[maskRulesKey].([]any)
	c.maskRules = slices.Concat(c.maskRules, written)
}

func checkVersion(text string, at place) {
	if text == "" {
		return
	}
	required, err := version.ParseGeneric(text)
	switch {
	case err != nil || strings.HasPrefix(text, "v"):
		at.errorf("%q is not a version: write it like 0.50.0", text)
	case version.MustParseGeneric(KappVersion).LessThan(required):
		at.errorf("needs kapp %s, but this program offers the interface of kapp %s", text, KappVersion)
	}
}
