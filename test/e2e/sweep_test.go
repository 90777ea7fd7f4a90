package e2e

import (
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/testcluster"
)

// The sweep fails the reads of a command, one in each run. By default that is a seeded sample of
// them, with one fault each. With DEPLOYER_TEST_SWEEP=all, every read meets every fault, in both modes;
// only the lists of kinds that nothing here uses, which all take one path through the code, meet one each.
var sweepAll = os.Getenv("DEPLOYER_TEST_SWEEP") == "all"

const sampledReads = 3

var readFaults = []struct {
	name   string
	inject func(*Call)
}{
	{"403", func(c *Call) { c.Answer(http.StatusForbidden) }},
	{"500", func(c *Call) { c.Answer(http.StatusInternalServerError) }},
	{"bare 404", (*Call).NotFoundPage},
	{"cut body", func(c *Call) {
		if c.IsWatch() {
			c.Accept()
		} else {
			c.CutBody()
		}
	}},
	{"stall", (*Call).Stall},
}

const sweptValue = "swept-s3cr3t"

func sweptApp(version string) Manifest {
	return ConfigMap("masked", "v", sweptValue+version) + frozenConfigMap(version) + Object("v1", "ServiceAccount", "only-"+version) + YAML(`
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
diffMaskRules:
- path: [data]
  resourceMatchers: [{kindNamespaceNameMatcher: {kind: ConfigMap, namespace: $NS, name: masked}}]`)
}

// sweptCommand runs after version 1 of the app is deployed. prepare returns its arguments.
type sweptCommand struct {
	prepare func(*Env) []string
	// code is the exit code on a healthy cluster.
	code int
}

func ownedBy(e *Env, kind, name string, m Manifest) Manifest {
	return m.With("metadata: {ownerReferences: [{apiVersion: v1, kind: %s, name: %s, uid: %s}]}", kind, name, e.UID(strings.ToLower(kind)+"/"+name))
}

// ownClaim makes a claim that goes with an object of the app, by way of another owner.
func ownClaim(e *Env, kind, name string) {
	e.Create("test", ownedBy(e, kind, name, ConfigMap("between")))
	e.Create("test", ownedBy(e, "ConfigMap", "between", Object("v1", "PersistentVolumeClaim", "data").
		With("spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")))
}

var sweptCommands = map[string]sweptCommand{
	"deploy, replace and prune": {func(e *Env) []string { return e.DeployArgs(sweptApp("2"), "-c") }, 0},
	"prune of a claim's owner": {func(e *Env) []string {
		ownClaim(e, "ServiceAccount", "only-1")
		return e.DeployArgs(sweptApp("2"))
	}, 1},
	"replace of the owner of another app's Secret": {func(e *Env) []string {
		e.WithApp("other").Deploy(ownedBy(e, "ConfigMap", "replaced", Secret("theirs")))
		return e.DeployArgs(sweptApp("2"))
	}, 1},
	"deploy over a stranger's object": {func(e *Env) []string {
		e.Create("test", ConfigMap("stranger", "v", "theirs"))
		return e.DeployArgs(sweptApp("1") + ConfigMap("stranger", "v", "ours"))
	}, 1},
	"delete": {func(*Env) []string { return []string{"delete", "-a", "$APP", "-y", "-c"} }, 0},
	"rollback": {func(e *Env) []string {
		e.Deploy(sweptApp("2"))
		return []string{"rollback", "-a", "$APP", "-y", "-c"}
	}, 0},
	"status": {func(e *Env) []string {
		e.Remove("serviceaccount/only-1")
		return []string{"status", "-a", "$APP"}
	}, 1},
	"inspect": {func(*Env) []string { return []string{"inspect", "-a", "$APP", "--raw"} }, 0},
}

// sweep runs one command again and again, in a new namespace whenever a run has written something.
type sweep struct {
	command sweptCommand
	root    *Env

	e      *Env
	args   []string
	before map[string]string
}

// sweptRun is what one run did.
type sweptRun struct {
	Result
	reads         []string
	before, after map[string]string
}

var unstable = regexp.MustCompile(`\d{10,}`)

// run passes each read that has the given key to inject.
func (s *sweep) run(key string, inject func(*Call), flags ...string) sweptRun {
	if s.e == nil {
		s.e = s.root.inNewNamespace()
		s.e.Deploy(sweptApp("1"))
		s.args = s.command.prepare(s.e)
		s.before = sweptState(s.e)
	}
	e := s.e
	var reads sync.Map
	var wrote atomic.Bool
	result := e.Proxy(func(c *Call) {
		wrote.CompareAndSwap(false, c.Write > 0)
		if c.Method != http.MethodGet {
			return
		}
		read := fmt.Sprintf("%s?%s watch=%t", c.URL.Path, c.URL.Query().Get("labelSelector"), c.IsWatch())
		read = unstable.ReplaceAllString(strings.ReplaceAll(read, e.NS, "NS"), "N")
		if reads.Store(read, true); read == key {
			inject(c)
		}
	}).Try(slices.Concat(s.args, flags)...)
	run := sweptRun{Result: result, before: s.before, after: s.before}
	for read := range reads.Range {
		run.reads = append(run.reads, read.(string))
	}
	slices.Sort(run.reads)
	if wrote.Load() {
		run.after, s.e = sweptState(e), nil
	}
	return run
}

// runWithFault spares the test the retries, which a lasting fault makes no difference to, and the usual timeout.
func (s *sweep) runWithFault(key string, stalls bool, inject func(*Call)) sweptRun {
	if !stalls {
		return s.run(key, func(c *Call) {
			c.w.Header().Set("Retry-After", "1000") // too long to wait for
			inject(c)
		})
	}
	// On a busy machine a short timeout may end the command before it gets to the read.
	for timeout := time.Second; ; timeout *= 2 {
		run := s.run(key, inject, "--request-timeout", timeout.String())
		if slices.Contains(run.reads, key) || !strings.Contains(run.Stderr, "no answer within") {
			return run
		}
	}
}

func (e *Env) inNewNamespace() *Env {
	namespace := e.admin.Namespace(e.t)
	return e.with(func(e *Env) { e.NS = namespace }).as(testcluster.Admin("user-"+e.ID, namespace))
}

// sweptState returns the data of all that is not an app's state, and whether the app exists.
func sweptState(e *Env) map[string]string {
	state := map[string]string{}
	for ref, o := range census(e) {
		state[ref] = fmt.Sprint(o.Object["data"])
	}
	if e.Exists("configmap/$APP") {
		state["record"] = ""
	}
	return state
}

var (
	usedKinds   = regexp.MustCompile(`configmaps|secrets|serviceaccounts|persistentvolumeclaims|/namespaces/NS\?|^/apis?\?|^/openapi`)
	listedNames = regexp.MustCompile(`(?m)^  name: .*`)
)

func TestEachReadFailsInTurn(t *testing.T) {
	t.Parallel()
	if SSA && !sweepAll {
		t.Skip("runs without SSA=1")
	}
	for name, command := range sweptCommands {
		for shard := range readFaults {
			if shard > 0 && !sweepAll {
				break
			}
			t.Run(fmt.Sprint(name, "/", shard), func(t *testing.T) {
				s := &sweep{command: command, root: New(t)}
				healthy := s.run("", nil)
				require.Equal(t, command.code, healthy.Code, healthy.Stderr)
				reads := slices.DeleteFunc(healthy.reads, func(read string) bool {
					return strings.Contains(read, ".example.com/") || // another test's CRD
						(!sweepAll || shard > 0) && !usedKinds.MatchString(read) && !strings.Contains(read, "/pods?")
				})
				if !sweepAll {
					rand.New(rand.NewPCG(1, uint64(len(name)))).Shuffle(len(reads), reflect.Swapper(reads))
					reads = reads[:sampledReads]
				}
				outcomes := map[string]int{}
				for _, read := range reads {
					fault := readFaults[(int(crc32.ChecksumIEEE([]byte(read))%64)+shard)%len(readFaults)]
					run := s.runWithFault(read, fault.name == "stall", fault.inject)
					checkSweptRun(t, healthy, run, fault.name == "403", fmt.Sprintf("%s on %s: %s", fault.name, read, run.Result))
					outcomes[fmt.Sprintf("reached=%t exit=%d", slices.Contains(run.reads, read), run.Code)]++
				}
				t.Log(outcomes)
			})
		}
	}
}

func checkSweptRun(t *testing.T, healthy, run sweptRun, forbidden bool, what string) {
	t.Helper()
	assert.NotContains(t, run.Output(), sweptValue, what)
	for ref, value := range run.before {
		if kept, found := healthy.after[ref]; found && kept == value {
			assert.Contains(t, run.after, ref, what)
			assert.Equal(t, value, run.after[ref], what)
		}
	}
	if run.Code != 0 {
		assert.Equal(t, 1, run.Code, what)
		return
	}
	assert.Zero(t, healthy.Code, what)
	// The permission to list a kind is optional: its objects are left alone, with a warning.
	if forbidden && strings.Contains(run.Stderr, "cannot list the app's objects of kind") {
		assert.Subset(t, slices.Collect(maps.Keys(run.after)), slices.Collect(maps.Keys(healthy.after)), what)
		return
	}
	assert.Equal(t, healthy.after, run.after, what)
	assert.Equal(t, listedNames.FindAllString(healthy.Stdout, -1), listedNames.FindAllString(run.Stdout, -1), what)
}
