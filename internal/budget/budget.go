// Package budget stops a Go template that runs away: one that loops or recurses without end, or makes vast values.
package budget

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"github.com/deployer/deployer/internal/manifest/aliases"
)

// The limits of one render count work and not time, so that a slow machine passes the same charts as a fast one.
const (
	// A step is a round of a loop, a call, or something printed.
	maxSteps = 5_000_000
	// maxValueBytes bounds what one call takes or makes, and maxTotalBytes all calls together.
	maxValueBytes   = 64 * mebibyte
	maxTotalBytes   = 1024 * mebibyte
	maxPrintedBytes = 256 * mebibyte
	maxValueDepth   = 1000

	// A stack overflow cannot be recovered from. These allow a thousand levels of include, or some hundred of tpl.
	maxStackFrames    = 25_000
	maxTplStackFrames = 5000

	// Slow calls count as many steps. tpl copies all of the chart's definitions, and a random value is recorded.
	encodeSteps = 20
	tplSteps    = 100
	randomSteps = 100
	cryptoSteps = 5000
	// Such a key has 4096 bits, and takes about a second.
	largeKeySteps = 50_000
)

// ErrRecursion is the limit on the depth of calls.
var ErrRecursion = errors.New("the template calls itself without end")

var (
	errSteps       = fmt.Errorf("the templates take more than the limit of %d million steps", maxSteps/1_000_000)
	errValueSize   = fmt.Errorf("a value in the template is larger than the limit of %d MiB", maxValueBytes/mebibyte)
	errTotalSize   = fmt.Errorf("the templates work through more than the limit of %d MiB of values", maxTotalBytes/mebibyte)
	errPrintedSize = fmt.Errorf("the templates print more than the limit of %d MiB", maxPrintedBytes/mebibyte)
	errValueDepth  = fmt.Errorf("a map in the template holds itself, or is nested deeper than the limit of %d levels", maxValueDepth)
)

// Passed returns the limit that a template has failed on, or nil. It reads the message, since Helm's engine keeps no cause.
func Passed(err error) error {
	text := err.Error()
	if strings.Contains(text, "has a nested reference name") || strings.Contains(text, "exceeded maximum template depth") {
		return ErrRecursion
	}
	for _, limit := range []error{ErrRecursion, errSteps, errValueSize, errTotalSize, errPrintedSize, errValueDepth} {
		if strings.Contains(text, limit.Error()) {
			return limit
		}
	}
	return nil
}

// Sprig returns Sprig's functions, in a map that nobody may change.
var Sprig = sync.OnceValue(sprig.TxtFuncMap)

// boundedFunctions are those of Sprig and text/template that can make or read much.
var boundedFunctions = sync.OnceValue(func() template.FuncMap {
	functions := template.FuncMap{
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	}
	maps.Copy(functions, Sprig())
	for _, name := range slices.Concat(replacedByHelm, cheapFunctions) {
		delete(functions, name)
	}
	return functions
})

// budget is what one render has used. Its methods panic at a limit, which text/template turns into the call's error.
type budget struct {
	ctx                   context.Context
	steps, total, printed float64
	calls                 int
}

// Functions adds to own those that Instrument calls, and makes the others count. They stop a render whose ctx has ended.
func Functions(ctx context.Context, own template.FuncMap) template.FuncMap {
	b := &budget{ctx: ctx}
	functions := template.FuncMap{
		stepFunction: b.step, printFunction: b.print, rangeFunction: b.loop,
		tplGuard: b.guardTpl, encodeGuard: b.guardEncode, yamlGuard: b.guardYAML, equalGuard: guardEqual,
		RoundFunction: func(int, any, any) string { return "" },
	}
	maps.Copy(functions, own)
	for name, function := range boundedFunctions() {
		if replaced, found := own[name]; found {
			function = replaced
		}
		functions[name] = b.bound(name, reflect.ValueOf(function))
	}
	return functions
}

func (b *budget) bound(name string, function reflect.Value) any {
	call := function.Call
	if function.Type().IsVariadic() {
		call = function.CallSlice
	}
	return reflect.MakeFunc(function.Type(), func(arguments []reflect.Value) []reflect.Value {
		b.spend(stepsOf(name, arguments), bytesOf(name, arguments))
		return call(arguments)
	}).Interface()
}

func (b *budget) spend(steps, bytes float64) {
	b.steps, b.total, b.calls = b.steps+steps, b.total+bytes, b.calls+1
	switch {
	case bytes > maxValueBytes:
		panic(errValueSize)
	case b.total > maxTotalBytes:
		panic(errTotalSize)
	case b.printed > maxPrintedBytes:
		panic(errPrintedSize)
	case b.steps > maxSteps:
		panic(errSteps)
	case b.ctx.Err() != nil:
		panic(b.ctx.Err())
	case b.calls%512 == 0: // measuring the stack is slow
		checkStack(maxStackFrames)
	}
}

func checkStack(frames int) {
	if runtime.Callers(frames, make([]uintptr, 1)) > 0 {
		panic(ErrRecursion)
	}
}

func (b *budget) step(literal int) string {
	b.printed += float64(literal)
	b.spend(1, 0)
	return ""
}

// print passes on a reflect.Value, because a copy would lose the String method of a pointer to it.
func (b *budget) print(literal int, value reflect.Value) reflect.Value {
	b.printed += float64(literal) + deepSize(value, 0)
	b.spend(1, 0)
	return value
}

// loop pays for all rounds of a range before the first.
func (b *budget) loop(literal int, over reflect.Value) reflect.Value {
	rounds := length(over)
	if over.CanInt() {
		rounds = max(float64(over.Int()), 0)
	}
	b.spend(rounds, 0)
	b.printed += rounds * float64(literal)
	b.spend(1, 0)
	return over
}

func (b *budget) guardTpl(text string) string {
	checkStack(maxTplStackFrames)
	b.spend(tplSteps, float64(len(text)))
	return Instrument(text)
}

func (b *budget) guardEncode(value reflect.Value) reflect.Value {
	size := deepSize(value, 0)
	b.spend(encodeSteps+size/entryBytes, size)
	return value
}

func (b *budget) guardYAML(text string) (string, error) {
	size := float64(len(text))
	b.spend(encodeSteps+size/entryBytes, size)
	return text, aliases.Check([]byte(text))
}

// mapOrList stands in for one in a comparison. That fails either way, but the error would print a map that may hold itself.
type mapOrList complex64

func guardEqual(value reflect.Value) reflect.Value {
	if operand := concrete(value); (operand.Kind() == reflect.Map || operand.Kind() == reflect.Slice) && !operand.IsNil() {
		return reflect.ValueOf(mapOrList(0))
	}
	return value
}

const mebibyte = 1 << 20
