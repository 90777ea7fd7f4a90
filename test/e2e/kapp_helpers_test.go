package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// kappKey starts kapp's labels and annotations.
const kappKey = "kapp.k14s.io/"

// kappFlag adds annotations of kapp's whose presence is all that counts.
func (m Manifest) kappFlag(names ...string) Manifest {
	for _, name := range names {
		m = m.Annotate(kappKey+name, "")
	}
	return m
}

func kappConfig(format string, args ...any) Manifest {
	return YAML("apiVersion: kapp.k14s.io/v1alpha1\nkind: Config\n"+strings.TrimLeft(format, "\n"), args...)
}

// kappEnvelope is the output of --json.
type kappEnvelope struct {
	Tables []struct {
		Content string
		Header  map[string]string
		Rows    []map[string]string
		Notes   []string
	}
	Blocks, Lines []string
}

func (e *Env) envelopeOf(result Result) kappEnvelope {
	e.t.Helper()
	var envelope kappEnvelope
	decoder := json.NewDecoder(strings.NewReader(result.Stdout))
	decoder.DisallowUnknownFields()
	require.NoError(e.t, decoder.Decode(&envelope))
	require.False(e.t, decoder.More(), "stdout holds more than the envelope")
	return envelope
}

// cells returns each row of the tables as some of its cells, joined by spaces.
func (envelope kappEnvelope) cells(keys ...string) (rows []string) {
	for _, table := range envelope.Tables {
		for _, row := range table.Rows {
			var cells []string
			for _, key := range keys {
				cells = append(cells, row[key])
			}
			rows = append(rows, strings.TrimSpace(strings.Join(cells, " ")))
		}
	}
	return rows
}

// kappTable runs a command with --json.
func (e *Env) kappTable(args ...string) kappEnvelope {
	e.t.Helper()
	return e.envelopeOf(e.Run(append(args, "--json")...))
}

// kappOps deploys, and returns each row of the change table as "NAME OP STRATEGY".
func (e *Env) kappOps(m Manifest, flags ...string) []string {
	e.t.Helper()
	return e.kappTable(e.DeployArgs(m, flags...)...).cells("name", "op", "op_strategy")
}

// kappSpec is the data of an app's record, or of a change's.
type kappSpec struct {
	LabelKey, LabelValue, LastChangeName string
	LastChange                           struct {
		StartedAt, FinishedAt, Description string
		Successful                         *bool
		Namespaces                         []string
	}
	UsedGVs []struct{ Group, Version string }
	UsedGKs []struct{ Group, Kind string }
}

// kappSpec reads a record, which must hold nothing that kapp would drop.
func (e *Env) kappSpec(name string) (spec kappSpec) {
	e.t.Helper()
	decoder := json.NewDecoder(strings.NewReader(e.Field("configmap/"+name, ".data.spec")))
	decoder.DisallowUnknownFields()
	require.NoError(e.t, decoder.Decode(&spec))
	require.Len(e.t, e.Get("configmap/" + name).Object["data"], 1)
	return spec
}

// membersOf returns the names of the objects of a type that carry any app's label.
func (e *Env) membersOf(kind string) []string {
	e.t.Helper()
	return e.Names(kind, kappKey+"app")
}

// kappError requires a failure whose wording, with its lines joined again, holds text.
func (e *Env) kappError(result Result, text string) {
	e.t.Helper()
	assert.Equal(e.t, 1, result.Code)
	assert.True(e.t, strings.HasPrefix(strings.TrimSpace(result.Stderr), "kapp: Error: "), result.Stderr)
	assert.Contains(e.t, strings.Join(strings.Fields(result.Stderr), " "), e.Expand(text))
}

// printsInOrder checks that the texts first appear in the given order.
func printsInOrder(t *testing.T, output string, texts ...string) {
	t.Helper()
	previous := -1
	for _, text := range texts {
		at := strings.Index(output, text)
		require.Greater(t, at, previous, "%q is missing or too early", text)
		previous = at
	}
}

// runningPods identifies the pods and the template of the Deployment web. Any rollout changes the result.
func (e *Env) runningPods() []string {
	e.t.Helper()
	e.AwaitField("deployment/web", ".status.readyReplicas", "1")
	pods := []string{e.UID("deployment/web"), e.Field("deployment/web", ".spec.template")}
	for _, pod := range e.List("pod", "app=web") {
		pods = append(pods, string(pod.GetUID()))
	}
	return pods
}

// servedPods returns the pods that a Service selects.
func (e *Env) servedPods(name string) []string {
	e.t.Helper()
	var selector map[string]string
	require.NoError(e.t, json.Unmarshal([]byte(e.Field("service/"+name, ".spec.selector")), &selector))
	var terms []string
	for key, value := range selector {
		terms = append(terms, key+"="+value)
	}
	return e.Names("pod", terms...)
}
