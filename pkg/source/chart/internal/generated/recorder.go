package generated

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template"

	"github.com/deployer/deployer/internal/budget"
	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/pkg/option"
)

// The template functions that give another result each time.
var (
	// textFunctions make a random text out of nothing. A text that one of them made serves for any other.
	textFunctions = []string{"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "uuidv4"}
	// keyFunctions make a value that suits only their arguments.
	keyFunctions = []string{"randInt", "genPrivateKey", "genCA"}
	// derivingFunctions work on other values, so their results follow those.
	derivingFunctions = []string{
		"shuffle", "htpasswd", "bcrypt", "encryptAES",
		"genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
	}
)

// call is one call of such a function during a render.
type call struct {
	chartstate.Call
	// id is the call's file, function, arguments and number among equal calls.
	id string
	// slot is the same without the arguments, so it holds between renders that give other results.
	slot      string
	arguments []reflect.Value
	// rounds are those of the loops that the call is in.
	rounds []round
	// checksum marks a call that a release recorded under the file that included the call's own file.
	checksum bool
	origin   origin
	// places holds those of the call by precision.
	places [precisions][]string
	// was is the recorded call whose place this one has.
	was chartstate.Call
}

// origin says where a call's result came from.
type origin int

const (
	// drawn is a new result, and regenerated is one that was asked for.
	drawn origin = iota
	regenerated
	// outdated is a new result because the one in its place does not suit the call.
	outdated
	// followed is a new result for new arguments, such as the hash of a changed password.
	followed
	// recorded was in use in the last deploy, and revived in an earlier one.
	recorded
	revived
	// readBack was found in an object that exists.
	readBack
)

func (o origin) isNew() bool { return o < recorded }

func isText(function string) bool { return slices.Contains(textFunctions, function) }

// Recorder supplies the results of the random functions during one render, and records them.
type Recorder struct {
	// supply sets a call's result, or leaves it empty for a new one.
	supply func(*call)
	// recordsTime says which calls of now are generated values.
	recordsTime func(*call) bool
	// earlier holds the results of another render by id.
	earlier   map[string]chartstate.Call
	functions template.FuncMap

	made []*call
	byID map[string]*call
	// files holds the template file that is being rendered, and then those that it includes.
	files []*file
}

// file counts the calls during one run through a template file.
type file struct {
	name   string
	counts map[string]int
	rounds map[int]round
}

func newFile(name string) *file {
	return &file{name: name, counts: map[string]int{}, rounds: map[int]round{}}
}

// Replay returns a Recorder that gives each call the result of the call that had its position, if there was one.
func Replay(calls map[string]chartstate.Call) *Recorder {
	return newRecorder(calls, func(c *call) bool { return calls[c.id].Result != "" }, func(c *call) {
		if earlier, found := calls[c.id]; found {
			c.Result, c.origin = earlier.Result, recorded
		}
	})
}

func newRecorder(earlier map[string]chartstate.Call, recordsTime func(*call) bool, supply func(*call)) *Recorder {
	return &Recorder{supply: supply, recordsTime: recordsTime, earlier: earlier, byID: map[string]*call{}, files: []*file{newFile("")}}
}

// Calls returns the calls that were made, by id.
func (r *Recorder) Calls() map[string]chartstate.Call {
	calls := make(map[string]chartstate.Call, len(r.made))
	for _, c := range r.made {
		calls[c.id] = c.Call
	}
	return calls
}

// Start hears that the template file of this name is about to be rendered.
func (r *Recorder) Start(name string) { r.files = []*file{newFile(name)} }

// Include hears that a template includes another template file, as for a checksum. The calls in there get the
// results of that file's own run, so that the checksum is one of what is deployed. An empty name stands for an
// include with other data, whose calls are the including file's.
func (r *Recorder) Include(name string) {
	included := r.files[len(r.files)-1]
	if name != "" {
		included = newFile(name)
	}
	r.files = append(r.files, included)
}

// Leave hears of the end of a template file.
func (r *Recorder) Leave() { r.files = r.files[:max(len(r.files)-1, 1)] }

// Functions returns replacements for the random ones among Sprig's functions.
func (r *Recorder) Functions(sprig template.FuncMap) template.FuncMap {
	r.functions = sprig
	functions := template.FuncMap{budget.RoundFunction: r.noteRound}
	for _, name := range slices.Concat(textFunctions, keyFunctions, derivingFunctions) {
		// Sprig does not export the type of its certificates, so only reflection can keep the signatures.
		original := reflect.ValueOf(sprig[name])
		functions[name] = reflect.MakeFunc(original.Type(), func(arguments []reflect.Value) []reflect.Value {
			return r.call(name, original, arguments)
		}).Interface()
	}
	return functions
}

func (r *Recorder) call(name string, original reflect.Value, arguments []reflect.Value) []reflect.Value {
	c := r.record(r.identify(name, arguments))
	if c.Result == "" {
		results := original.Call(arguments)
		c.Result = encode(results[0].Interface())
		return results
	}
	result := reflect.New(original.Type().Out(0))
	decodeResult(c, result.Interface())
	return []reflect.Value{result.Elem(), reflect.Zero(reflect.TypeFor[error]())}[:original.Type().NumOut()]
}

// record returns the call that stands for c. A file that is rendered twice makes each of its calls once.
func (r *Recorder) record(c *call) *call {
	if r.byID[c.id] == nil {
		r.byID[c.id], r.made = c, append(r.made, c)
		r.supply(c)
	}
	return r.byID[c.id]
}

// decodeResult may panic, which text/template turns into the call's error.
func decodeResult(c *call, into any) {
	if json.Unmarshal([]byte(c.Result), into) != nil {
		panic("its recorded value is damaged; " + option.Regenerate.String() + " makes all values anew")
	}
}

func (r *Recorder) identify(name string, arguments []reflect.Value) *call {
	hash := sha256.New()
	for _, argument := range arguments {
		fmt.Fprintf(hash, "%q\n", fmt.Sprint(argument.Interface()))
	}
	c := &call{arguments: arguments}
	c.Function, c.Arguments, c.Derived = name, fmt.Sprintf("%.12x", hash.Sum(nil)), slices.Contains(derivingFunctions, name)
	outer, inner := r.files[0], r.files[len(r.files)-1]
	c.id, c.slot = outer.next(name+" "+c.Arguments), outer.next(name)
	c.rounds = slices.Collect(maps.Values(inner.rounds))
	if inner == outer {
		return c
	}
	id, slot := inner.next(name+" "+c.Arguments), inner.next(name)
	// A checksum that was made with results of its own keeps them, or its pods would restart.
	if earlier, found := r.earlier[c.id]; found && len(earlier.Places) == 0 {
		c.checksum = true
	} else {
		c.id, c.slot = id, slot
	}
	return c
}

func (f *file) next(kind string) string {
	f.counts[kind]++
	return fmt.Sprintf("%s %s %d", f.name, kind, f.counts[kind])
}

// file returns the name of the call's template file.
func (c *call) file() string {
	parts := strings.Split(c.slot, " ")
	return strings.Join(parts[:len(parts)-2], " ")
}
