package main

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

const (
	deployer    = "deployer"
	deployerSSA = "deployer-ssa"
	kubectl     = "kubectl"
	helm        = "helm"
)

var allTools = []string{deployer, deployerSSA, kubectl, helm}

func isDeployer(tool string) bool { return strings.HasPrefix(tool, deployer) }

// job is what a tool runs for one step. No commands means it has no such step.
type job struct {
	commands [][]string
	exitCode int
	// output is text that the commands must print.
	output string
}

func single(args ...string) job { return job{commands: [][]string{args}} }

// prepare writes the tool's input for a step, which is not timed, and returns its job.
func (t *trial) prepare(ctx context.Context, s step, a *app) (job, error) {
	switch t.tool {
	case kubectl:
		return t.kubectlJob(ctx, s, a)
	case helm:
		return t.helmJob(s, a)
	default:
		return t.deployerJob(s, a)
	}
}

func (t *trial) deployerJob(s step, a *app) (job, error) {
	dir := filepath.Join(t.dir, "app")
	if s == diff {
		dir = filepath.Join(t.dir, "edited") // as in the checkout of a pull request
	}
	args := []string{"-a", "bench", "-f", dir, fmt.Sprint("--ssa=", t.tool == deployerSSA)}
	j := single(slices.Concat([]string{t.deployer, "deploy", "-y", "--wait=false"}, args)...)
	if s == diff {
		j = single(slices.Concat([]string{t.deployer, "diff", "--exit-code"}, args)...)
		j.exitCode, j.output = 2, editAnnotation
	}
	return j, a.write(dir)
}

// An ApplySet that spans namespaces needs a cluster-scoped custom resource as its parent.
const (
	applySetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sets.bench.example.com
  labels: {applyset.kubernetes.io/is-parent-type: "true"}
spec:
  group: bench.example.com
  scope: Cluster
  names: {kind: Set, plural: sets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`
	applySetParent = `
apiVersion: bench.example.com/v1
kind: Set
metadata:
  name: bench
  labels: {applyset.kubernetes.io/id: %s}
  annotations: {applyset.kubernetes.io/tooling: kubectl/v1, applyset.kubernetes.io/contains-group-kinds: ""}
`
)

// applySetID is derived from the parent's name, namespace, kind and group.
func applySetID() string {
	sum := sha256.Sum256([]byte("bench..Set.bench.example.com"))
	return "applyset-" + base64.RawURLEncoding.EncodeToString(sum[:]) + "-v1"
}

var awaitCRDs = []string{"kubectl", "wait", "--for", "condition=Established", "--all", "customresourcedefinitions"}

func (t *trial) createApplySet(ctx context.Context) error {
	crd, parent := filepath.Join(t.dir, "crd.yaml"), filepath.Join(t.dir, "parent.yaml")
	err := errors.Join(writeFile(crd, []byte(applySetCRD)), writeFile(parent, fmt.Appendf(nil, applySetParent, applySetID())))
	if err != nil {
		return err
	}
	_, err = t.run(ctx, t.cluster, job{commands: [][]string{
		{"kubectl", "apply", "--server-side", "-f", crd}, awaitCRDs, {"kubectl", "create", "-f", parent},
	}})
	return err
}

func (t *trial) kubectlJob(ctx context.Context, s step, a *app) (job, error) {
	dir := filepath.Join(t.dir, "app")
	if s == diff {
		// kubectl diff knows no ApplySets. Without their label, every object would differ.
		j := single("kubectl", "diff", "--server-side", "-f", dir)
		j.exitCode, j.output = 1, editAnnotation
		return j, a.withLabel("applyset.kubernetes.io/part-of", applySetID()).write(dir)
	}
	// kubectl at its best: validation would multiply its time, all of it spent in the client.
	apply := []string{"kubectl", "apply", "--server-side", "--validate=false"}
	j := single(slices.Concat(apply, []string{"--prune", "--applyset", "sets.bench.example.com/bench", "-f", dir})...)
	if s != create {
		return j, a.write(dir)
	}
	// kubectl does not order objects, so its users apply these by themselves first.
	first, firstDir := a.only(isPrerequisite), filepath.Join(t.dir, "first")
	if len(first.objects) > 0 {
		j.commands = slices.Insert(j.commands, 0, append(apply, "-f", firstDir), awaitCRDs)
	}
	return j, errors.Join(a.write(dir), first.write(firstDir), t.createApplySet(ctx))
}

func (t *trial) helmJob(s step, a *app) (job, error) {
	if s == diff {
		return job{}, nil
	}
	chart := filepath.Join(t.dir, "chart")
	return single("helm", "upgrade", "--install", "bench", chart), errors.Join(
		writeFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: bench, version: 1.0.0}")),
		a.only(isCRD).write(filepath.Join(chart, "crds")),
		// Text such as an alert's {{ $labels.pod }} is not for Helm to render.
		a.only(func(o *object) bool { return !isCRD(o) }).write(filepath.Join(chart, "templates"), "{{", `{{"{{"}}`),
	)
}
