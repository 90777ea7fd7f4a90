package main

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"net/http"
	"path"
	"path/filepath"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/deployer/deployer/hack/bench/script"
)

// floorJob prepares what no tool could create an app without: one request for each object.
func (t *trial) floorJob(a *app) (job, error) {
	first, second, err := t.creates(a)
	if err != nil {
		return job{}, err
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
	crds := a.only(isCRD).objects
	for _, o := range a.objects {
		body, err := o.MarshalJSON()
		if err != nil {
			return nil, nil, err
		}
		request := script.Request{Method: http.MethodPost, Path: t.collection(o), ContentType: "application/json", Body: body}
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

// collection returns the URL path of an object's kind in its namespace.
func (t *trial) collection(o *object) string {
	resource := t.kinds[o.GroupVersionKind()].Resource
	root := "/apis"
	if resource.Group == "" {
		root = "/api"
	}
	namespace := t.namespace(o)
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
