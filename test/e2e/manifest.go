package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// Manifest is YAML text. What the builders return starts with "---", so
// manifests are joined with +. A builder panics on YAML that does not parse.
type Manifest string

// YAML formats a document that can be joined to others.
func YAML(format string, args ...any) Manifest {
	return Manifest("---\n" + strings.Trim(fmt.Sprintf(format, args...), "\n") + "\n")
}

// Objects parses the manifest.
func (m Manifest) Objects() ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(string(m)))
	for {
		var object *unstructured.Unstructured
		switch err := decoder.Decode(&object); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, err
		case object != nil:
			objects = append(objects, object)
		}
	}
}

// With merges a patch into each object: With("spec: {replicas: %d}", 3). Lists
// are replaced whole and null removes a field.
func (m Manifest) With(format string, args ...any) Manifest {
	patch := must(yaml.YAMLToJSON(fmt.Appendf(nil, format, args...)))
	var patched Manifest
	for _, object := range must(m.Objects()) {
		merged := must(jsonpatch.MergePatch(must(object.MarshalJSON()), patch))
		patched += YAML("%s", must(yaml.JSONToYAML(merged)))
	}
	return patched
}

// In puts each object into a namespace.
func (m Manifest) In(namespace string) Manifest {
	return m.With("metadata: {namespace: %q}", namespace)
}

// Annotate adds an annotation to each object.
func (m Manifest) Annotate(key, value string) Manifest {
	return m.With("metadata: {annotations: {%q: %q}}", key, value)
}

// Label adds a label to each object.
func (m Manifest) Label(key, value string) Manifest {
	return m.With("metadata: {labels: {%q: %q}}", key, value)
}

// PodState is how pods behave on the local cluster; see hack/kwok.yaml.
type PodState string

// A Job's pods succeed and all others become ready, unless Pods says otherwise.
const (
	Ready            PodState = "ready"
	Unready          PodState = "unready"
	Succeeded        PodState = "succeeded"
	Failed           PodState = "failed"
	ImagePullBackOff PodState = "image-pull"
	CrashLoopBackOff PodState = "crash-loop"
)

const podStatePatch = "metadata: {annotations: {fake-pod/state: %q}}"

// Pods sets the state that a workload's pods take.
func (m Manifest) Pods(state PodState) Manifest {
	return m.With("spec: {template: {"+podStatePatch+"}}", state)
}

// SetPods waits until pods match a label selector, and moves them to a state.
func (e *Env) SetPods(selector string, state PodState) {
	e.t.Helper()
	e.Eventually("pods with "+selector, func() bool { return len(e.Names("pod", selector)) > 0 })
	for _, name := range e.Names("pod", selector) {
		e.Patch("test", "pod/"+name, fmt.Sprintf(podStatePatch, state))
	}
}

// Object builds an object that has only a name; With adds the rest.
func Object(apiVersion, kind, name string) Manifest {
	return YAML("apiVersion: %s\nkind: %s\nmetadata:\n  name: %q", apiVersion, kind, name)
}

// Namespace builds a Namespace.
func Namespace(name string) Manifest { return Object("v1", "Namespace", name) }

// ConfigMap builds a ConfigMap from alternating keys and values.
func ConfigMap(name string, data ...string) Manifest {
	return Object("v1", "ConfigMap", name).withPairs("data", data)
}

// Secret builds a Secret whose stringData holds alternating keys and values.
func Secret(name string, data ...string) Manifest {
	return Object("v1", "Secret", name).withPairs("stringData", data)
}

func (m Manifest) withPairs(field string, pairs []string) Manifest {
	if len(pairs) == 0 {
		return m
	}
	data := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		data[pairs[i]] = pairs[i+1]
	}
	return m.With("%s: %s", field, must(json.Marshal(data)))
}

// Deployment builds a Deployment that leaves replicas unset. Its container has
// its name, and its pods have the label app=NAME.
func Deployment(name, image string) Manifest {
	return Object("apps/v1", "Deployment", name).With(`
spec:
  selector: {matchLabels: {app: %[1]q}}
  template:
    metadata: {labels: {app: %[1]q}}
    spec: {containers: [{name: %[1]q, image: %[2]q}]}`, name, image)
}

// Service builds a Service on port 80 for the pods with the label app=NAME.
func Service(name string) Manifest {
	return Object("v1", "Service", name).With("spec: {selector: {app: %q}, ports: [{name: http, port: 80}]}", name)
}

// Job builds a Job that fails with its first pod. Its container has its name,
// and its pods have the label app=NAME.
func Job(name, image string) Manifest {
	return Object("batch/v1", "Job", name).With(`
spec:
  backoffLimit: 0
  template:
    metadata: {labels: {app: %[1]q}}
    spec: {restartPolicy: Never, containers: [{name: %[1]q, image: %[2]q}]}`, name, image)
}

// CRD builds the definition of a namespaced kind in $GROUP, whose version v1
// takes any fields and has a status subresource. For the kind Widget it is
// "crd/widgets.$GROUP".
func CRD(kind string) Manifest {
	plural := strings.ToLower(kind) + "s"
	return Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", plural+".$GROUP").With(`
spec:
  group: $GROUP
  scope: Namespaced
  names: {kind: %s, plural: %s}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`, kind, plural)
}

// Custom builds an object of a kind that CRD defines.
func Custom(kind, name string) Manifest { return Object("$GROUP/v1", kind, name) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
