// Package record reads and writes what kapp also keeps about an app: its ConfigMap, called the record, and a ConfigMap
// for each change. The app's lock is an annotation on the record.
package record

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// Suffix is added to the app's name for a record that cannot, or should not, have the plain name.
const Suffix = ".apps.k14s.io"

// ClusterScope stands for "no namespace" in a change's namespaces.
const ClusterScope = "(cluster)"

// kapp rewrites the spec, so what deployer adds goes into annotations.
const (
	formatAnnotation     = "deployer/format"
	modeAnnotation       = "deployer/mode"
	managerAnnotation    = "deployer/field-manager"
	scopingAnnotation    = "deployer/label-scoping"
	installingAnnotation = "deployer/installing"
	statelessAnnotation  = "deployer/stateless"
	namespacesAnnotation = "deployer/namespaces"
	lockAnnotation       = "deployer/lock"
	masksAnnotation      = "deployer/masks"
	releaseAnnotation    = "deployer/release-name"
	helmAnnotation       = "deployer/helm-records"
	exportAnnotation     = "deployer/export"
	hooksAnnotation      = "deployer/delete-hooks"
	adoptedAnnotation    = "deployer/adopted"

	changesUseLabel = "kapp.k14s.io/app-changes-use-app-label"
	migrated        = "kapp.k14s.io/is-configmap-migrated"

	format = "1"
)

// The stages of an export to Helm.
const (
	ExportBegun   = "begun"
	ExportWritten = "written"
)

// Record is an app's ConfigMap.
type Record struct {
	Spec Spec
	Settings
	Lock       Lock
	Membership Membership

	// ConfigMap is as last read. It has no resourceVersion until it is stored.
	ConfigMap *resources.Object
}

// Spec is the record's data, in kapp's format.
type Spec struct {
	LabelKey       string                `json:"labelKey"`
	LabelValue     string                `json:"labelValue"`
	LastChangeName string                `json:"lastChangeName,omitempty"`
	LastChange     Change                `json:"lastChange,omitzero"`
	UsedGVs        []schema.GroupVersion `json:"usedGVs,omitempty"`
	// UsedGKs is nil for an old app, whose objects may be of any kind.
	UsedGKs []schema.GroupKind `json:"usedGKs,omitzero"`
}

// Change describes one deploy or delete, in kapp's format.
type Change struct {
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt"`
	// Successful is nil while the change runs.
	Successful  *bool    `json:"successful,omitempty"`
	Description string   `json:"description,omitempty"`
	Namespaces  []string `json:"namespaces,omitempty"`
}

// Succeeded reports whether the change finished without an error.
func (c Change) Succeeded() bool { return c.Successful != nil && *c.Successful }

// Settings are what deployer remembers about an app. kapp's apps have none.
type Settings struct {
	Mode         string `json:"mode,omitempty"`
	FieldManager string `json:"fieldManager,omitempty"`
	// Scoping is "none" or "templates" for an app whose selectors lack the app label.
	Scoping string `json:"scoping,omitempty"`
	// ReleaseName is the name that the app's chart sees, if it was given one or the app was renamed.
	ReleaseName string `json:"releaseName,omitempty"`
	// HelmRecords is the NAMESPACE/NAME of the Helm release whose records are set aside for the app.
	HelmRecords string `json:"helmRecords,omitempty"`
	// Export is the stage of an unfinished export.
	Export string `json:"-"`
	// Masks is nil in a record that an earlier release wrote.
	Masks *Masks `json:"masks,omitempty"`
	// Adopted holds the ObjectID of each object that existed before it became the app's, sorted.
	Adopted []string `json:"adopted,omitempty"`
	// Installing is set until a deploy has succeeded.
	Installing bool `json:"-"`
	// Stateless means that the last deploy could not store a revision.
	Stateless bool `json:"-"`
	// DeleteHooks means that the last deploy had hooks that a delete must run.
	DeleteHooks bool `json:"-"`
	// Namespaces may hold objects of the app, in addition to those that the last change lists.
	Namespaces []string `json:"-"`
}

// New returns a record that is not stored yet.
func New(namespace, configMapName, labelValue string) *Record {
	configMap := newConfigMap(namespace, configMapName, map[string]string{names.IsAppLabel: ""})
	manifest.SetAnnotation(configMap, changesUseLabel, "")
	return &Record{
		Spec:      Spec{LabelKey: names.AppLabel, LabelValue: labelValue, UsedGKs: []schema.GroupKind{}},
		Settings:  Settings{Installing: true},
		ConfigMap: configMap,
	}
}

// Name returns the app's name.
func (r *Record) Name() string { return strings.TrimSuffix(r.ConfigMap.GetName(), Suffix) }

// Namespace returns where the record lives.
func (r *Record) Namespace() string { return r.ConfigMap.GetNamespace() }

// Stored reports whether the record exists in the cluster.
func (r *Record) Stored() bool { return r.ConfigMap.GetResourceVersion() != "" }

// Selector returns the label selector for the app's objects.
func (r *Record) Selector() string { return r.Spec.LabelKey + "=" + r.Spec.LabelValue }

// KnownNamespaces returns every namespace in which the app may have objects.
func (r *Record) KnownNamespaces() []string {
	known := slices.Concat(r.Namespaces, r.Spec.LastChange.Namespaces)
	slices.Sort(known)
	return slices.DeleteFunc(slices.Compact(known), func(namespace string) bool { return namespace == ClusterScope })
}

// AddLabels labels the record. An existing value cannot change.
func (r *Record) AddLabels(labels map[string]string) (changed bool, err error) {
	existing := manifest.EnsureMap(r.ConfigMap.Object, "metadata", "labels")
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		value, found := existing[key]
		if found && value != labels[key] {
			return false, fmt.Errorf("Expected label '%s' value to remain same: the app has %q", key, value)
		}
		existing[key], changed = labels[key], changed || !found
	}
	return changed, nil
}

// Decode reads a record from its ConfigMap.
func Decode(configMap *resources.Object) (*Record, error) {
	annotation := func(key string) string { return manifest.Annotation(configMap, key) }
	if version := annotation(formatAnnotation); version != "" && version != format {
		return nil, configMap.Errorf("the app record has format %q, which needs a newer deployer", version)
	}
	r := &Record{ConfigMap: configMap, Settings: Settings{
		Mode:         annotation(modeAnnotation),
		FieldManager: annotation(managerAnnotation),
		Scoping:      annotation(scopingAnnotation),
		ReleaseName:  annotation(releaseAnnotation),
		HelmRecords:  annotation(helmAnnotation),
		Export:       annotation(exportAnnotation),
		Installing:   annotation(installingAnnotation) != "",
		Stateless:    annotation(statelessAnnotation) != "",
		DeleteHooks:  annotation(hooksAnnotation) != "",
		Adopted:      strings.Fields(annotation(adoptedAnnotation)),
		Namespaces:   strings.Fields(annotation(namespacesAnnotation)),
	}}
	r.Membership = decodeMembership(configMap)
	if err := decodeSpec(configMap, &r.Spec); err != nil {
		return nil, err
	}
	// An empty selector would claim every object in the cluster.
	if r.Spec.LabelKey == "" || r.Spec.LabelValue == "" {
		return nil, configMap.Errorf("the app record is damaged: it names no label")
	}
	if text := annotation(masksAnnotation); text != "" && utiljson.Unmarshal([]byte(text), &r.Masks) != nil {
		return nil, configMap.Errorf("the app record is damaged: its annotation %s is not valid JSON", masksAnnotation)
	}
	// A lock that cannot be read must not need a repair by hand, so it counts as free.
	_ = json.Unmarshal([]byte(annotation(lockAnnotation)), &r.Lock)
	return r, nil
}

func (r *Record) encode() (*resources.Object, error) {
	configMap := r.ConfigMap.Clone()
	lock, err := json.Marshal(r.Lock)
	if err != nil {
		return nil, err
	}
	values := map[string]string{
		formatAnnotation: format, modeAnnotation: r.Mode, managerAnnotation: r.FieldManager, scopingAnnotation: r.Scoping,
		namespacesAnnotation: strings.Join(r.Namespaces, " "), adoptedAnnotation: strings.Join(r.Adopted, " "), lockAnnotation: string(lock), releaseAnnotation: r.ReleaseName,
		installingAnnotation: flag(r.Installing), statelessAnnotation: flag(r.Stateless), hooksAnnotation: flag(r.DeleteHooks),
		helmAnnotation: r.HelmRecords, exportAnnotation: r.Export,
	}
	if r.Masks != nil {
		masks, err := json.Marshal(r.Masks)
		if err != nil {
			return nil, err
		}
		values[masksAnnotation] = string(masks)
	}
	annotations := manifest.EnsureMap(configMap.Object, "metadata", "annotations")
	for key, value := range values {
		if annotations[key] = value; value == "" {
			delete(annotations, key)
		}
	}
	if strings.HasSuffix(configMap.GetName(), Suffix) && !r.Stored() {
		annotations[migrated] = ""
	}
	r.Membership.encode(configMap)
	return configMap, encodeSpec(configMap, r.Spec)
}

func flag(set bool) string {
	if set {
		return "true"
	}
	return ""
}

func newConfigMap(namespace, name string, labels map[string]string) *resources.Object {
	configMap := resources.New(map[string]any{})
	configMap.SetGroupVersionKind(cluster.ConfigMaps)
	configMap.SetNamespace(namespace)
	configMap.SetName(name)
	configMap.SetLabels(labels)
	return configMap
}

func decodeSpec[T Spec | Change](configMap *resources.Object, spec *T) error {
	if err := json.Unmarshal([]byte(manifest.String(configMap.Object, "data", "spec")), spec); err != nil {
		return configMap.Errorf("the record is damaged: %w", err)
	}
	return nil
}

func encodeSpec[T Spec | Change](configMap *resources.Object, spec T) error {
	raw, err := json.Marshal(spec)
	manifest.EnsureMap(configMap.Object, "data")["spec"] = string(raw)
	return err
}
