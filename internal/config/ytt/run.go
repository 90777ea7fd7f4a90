package ytt

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"carvel.dev/ytt/pkg/cmd/template"
	"carvel.dev/ytt/pkg/cmd/ui"
	"carvel.dev/ytt/pkg/files"
	"carvel.dev/ytt/pkg/orderedmap"
	"github.com/k14s/starlark-go/starlark"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
)

var (
	timeLimit  = 30 * time.Second
	errEndless = fmt.Errorf("the script did not finish within %s", timeLimit)

	// running serialises ytt, which sets package variables each time it compiles.
	running sync.Mutex
	// endless holds the scripts that ran out of time. Starlark cannot be
	// stopped, only abandoned, so none of them is started again.
	endless = sets.New[string]()
)

// silencePrint disarms Starlark's print, which ytt lets write to the process's own streams.
var silencePrint = sync.OnceFunc(func() {
	starlark.Universe["print"] = starlark.NewBuiltin("print",
		func(*starlark.Thread, *starlark.Builtin, starlark.Tuple, []starlark.Tuple) (starlark.Value, error) {
			return starlark.None, nil
		})
})

// run evaluates files that must yield one map. script is the user's part of them.
func run(script string, values map[string]any, input ...*files.File) (map[string]any, error) {
	running.Lock()
	defer running.Unlock()
	if endless.Has(script) {
		return nil, errEndless
	}
	var result map[string]any
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = evaluate(values, input...)
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-time.After(timeLimit):
		endless.Insert(script)
		return nil, errEndless
	}
}

func evaluate(values map[string]any, input ...*files.File) (result map[string]any, err error) {
	valuesText, err := json.Marshal(values)
	if err != nil {
		return nil, err
	}
	options := template.NewOptions()
	options.DataValuesFlags.FromFiles = []string{"values.yml"}
	options.DataValuesFlags.ReadFilesFunc = func(name string) ([]*files.File, error) {
		return []*files.File{file(name, string(valuesText))}, nil
	}

	silencePrint()
	defer func() {
		// ytt panics on values that it cannot convert, such as a key that is no string.
		if cause := recover(); cause != nil {
			result, err = nil, fmt.Errorf("ytt: %v", cause)
		}
	}()
	output := options.RunWithFiles(template.Input{Files: files.NewSortedFiles(input)}, ui.NewCustomWriterTTY(false, io.Discard, io.Discard))
	if output.Err != nil {
		return nil, fmt.Errorf("ytt: %s", strings.TrimSpace(output.Err.Error()))
	}
	return onlyMap(output)
}

func onlyMap(output template.Output) (map[string]any, error) {
	var documents []any
	for _, document := range output.DocSet.Items {
		if !document.IsEmpty() {
			documents = append(documents, orderedmap.Conversion{Object: document.AsInterface()}.AsUnorderedStringMaps())
		}
	}
	if len(documents) != 1 {
		return nil, fmt.Errorf("ytt yielded %d documents, not one", len(documents))
	}
	if _, isMap := documents[0].(map[string]any); !isMap {
		return nil, errors.New("ytt yielded something other than a map")
	}
	// The round trip gives numbers the types that all other manifest data has.
	text, err := json.Marshal(documents[0])
	if err != nil {
		return nil, err
	}
	var content map[string]any
	err = kjson.Unmarshal(text, &content)
	return content, err
}
