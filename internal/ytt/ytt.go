// Package ytt runs the ytt overlays and Starlark functions that a Config holds.
package ytt

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"carvel.dev/ytt/pkg/cmd/template"
	"carvel.dev/ytt/pkg/cmd/ui"
	"carvel.dev/ytt/pkg/files"
	"carvel.dev/ytt/pkg/orderedmap"
	"github.com/k14s/starlark-go/starlark"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

const (
	overlayFile = "overlay.yml"
	scriptFile  = "resource.star"
	loadIsDone  = `#@ load("` + scriptFile + `", "is_done")` + "\n"
)

// Overlay applies an overlay to an object, with values as its data.values.
func Overlay(overlay string, object, values map[string]any) (map[string]any, error) {
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	return run(values, file("object.yml", string(text)), file(overlayFile, overlay))
}

// IsDone calls the script's is_done with the resource and returns the dict that it gives.
func IsDone(script string, resource map[string]any) (map[string]any, error) {
	const call = loadIsDone + `#@ load("@ytt:data", "data")` + "\n--- #@ is_done(data.values)\n"
	return run(resource, file(scriptFile, script), file("call.yml", call))
}

// CheckIsDone reports whether a script compiles and defines is_done.
func CheckIsDone(script string) error {
	_, err := run(map[string]any{}, file(scriptFile, script), file("call.yml", loadIsDone+"loaded: true\n"))
	return err
}

// Withhold reduces an error to the script's line. A script can put what it was
// given into its error in any encoding, so no search could make the text safe.
func Withhold(err error) error {
	where := "the script"
	position := regexp.MustCompile(`(?m)^\s+(?:overlay\.yml:)?(\d+) \| `)
	if found := position.FindStringSubmatch(err.Error()); found != nil {
		where = "line " + found[1] + " of the script"
	}
	return fmt.Errorf("%s failed; the message is not shown, as it may quote secret values", where)
}

func file(name, content string) *files.File {
	return files.MustNewFileFromSource(files.NewBytesSource(name, []byte(content)))
}

// running serialises ytt, which sets package variables each time it compiles.
var running sync.Mutex

// silencePrint disarms Starlark's print, which ytt lets write to the process's own streams.
var silencePrint = sync.OnceFunc(func() {
	starlark.Universe["print"] = starlark.NewBuiltin("print",
		func(*starlark.Thread, *starlark.Builtin, starlark.Tuple, []starlark.Tuple) (starlark.Value, error) {
			return starlark.None, nil
		})
})

// run evaluates files that must yield one map.
func run(values map[string]any, input ...*files.File) (result map[string]any, err error) {
	valuesText, err := json.Marshal(values)
	if err != nil {
		return nil, err
	}
	options := template.NewOptions()
	options.DataValuesFlags.FromFiles = []string{"values.yml"}
	options.DataValuesFlags.ReadFilesFunc = func(name string) ([]*files.File, error) {
		return []*files.File{file(name, string(valuesText))}, nil
	}

	running.Lock()
	defer running.Unlock()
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
