package main

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"fmt"
	"net/http"
	"path"
	"path/filepath"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/deployer/deployer/hack/bench/script"
)

const floorLabel = "bench"

// floorJob prepares the requests that no tool could do without: a create for
// each new object; otherwise a list of each kind, and a patch for each edit.
func (t *trial) floorJob(s step, a *app) (job, error) {
	var first, second []script.Request
	var err error
	if s == create {
		first, second, err = t.creates(a.withLabel(floorLabel, floor))
	} else {
		first = t.lists(a)
	}
	if err != nil {
		return job{}, err
	}
	if s == edit {
		second = t.patches(a)
	}

	config := t.cluster.Config
	var encoded bytes.Buffer
	err = gob.NewEncoder(&encoded).Encode(script.Script{
		Server: config.Host, CAFile: config.CAFile, Token: config.BearerToken, Phases: [][]script.Request{first, second},
	})
	if err != nil {
		return job{}, err
	}
	file := filepath.Join(t.dir, "script")
	return single(filepath.Join(t.work, "floor"), file), writeFile(file, encoded.Bytes())
}

func (t *trial) creates(a *app) (prerequisites, others []script.Request, err error) {
	crds := a.only(isCRD).objects()
	for _, o := range a.objects() {
		body, err := o.MarshalJSON()
		if err != nil {
			return nil, nil, err
		}
		request := script.Request{Method: http.MethodPost, Path: t.collection(o, t.namespace(o)), ContentType: "application/json", Body: body}
		if definedBy(crds, o.GroupVersionKind()) != nil {
			// The server holds a create for two seconds while its CRD is new, but not an apply.
			request.Method, request.ContentType = http.MethodPatch, "application/apply-patch+yaml"
			request.Path += "/" + o.GetName() + "?fieldManager=floor"
		}
		if isPrerequisite(o) {
			prerequisites = append(prerequisites, request)
		} else {
			others = append(others, request)
		}
	}
	return prerequisites, others, nil
}

func (t *trial) lists(a *app) (requests []script.Request) {
	listed := map[string]bool{}
	for _, o := range a.objects() {
		if collection := t.collection(o, ""); !listed[collection] {
			listed[collection] = true
			requests = append(requests, script.Request{Method: http.MethodGet, Path: collection + "?labelSelector=" + floorLabel})
		}
	}
	return requests
}

func (t *trial) patches(a *app) (requests []script.Request) {
	for _, o := range a.edited() {
		requests = append(requests, script.Request{
			Method: http.MethodPatch, Path: path.Join(t.collection(o, t.namespace(o)), o.GetName()),
			ContentType: "application/merge-patch+json",
			Body:        fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, editAnnotation, o.GetAnnotations()[editAnnotation]),
		})
	}
	return requests
}

// collection returns the URL path of an object's kind, in one namespace or in all.
func (t *trial) collection(o *object, namespace string) string {
	resource := t.kinds[o.GroupVersionKind()].Resource
	root := "/apis"
	if resource.Group == "" {
		root = "/api"
	}
	if namespace != "" {
		namespace = "namespaces/" + namespace
	}
	return path.Join(root, resource.Group, resource.Version, namespace, resource.Resource)
}

func (t *trial) namespace(o *object) string {
	if t.kinds[o.GroupVersionKind()].Scope.Name() == meta.RESTScopeNameRoot {
		return ""
	}
	return cmp.Or(o.GetNamespace(), "default")
}
