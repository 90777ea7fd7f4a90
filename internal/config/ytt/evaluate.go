package ytt

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"carvel.dev/ytt/pkg/cmd/template"
	"carvel.dev/ytt/pkg/cmd/ui"
	"carvel.dev/ytt/pkg/files"
	"carvel.dev/ytt/pkg/orderedmap"
	"github.com/k14s/starlark-go/starlark"
)

// silencePrint makes Starlark's print do nothing. ytt would let it write to the worker's stdout and stderr.
func silencePrint() {
	starlark.Universe["print"] = starlark.NewBuiltin("print",
		func(*starlark.Thread, *starlark.Builtin, starlark.Tuple, []starlark.Tuple) (starlark.Value, error) {
			return starlark.None, nil
		})
}

func evaluate(r request) (result []byte, err error) {
	options := template.NewOptions()
	options.DataValuesFlags.FromFiles = []string{"values.yml"}
	options.DataValuesFlags.ReadFilesFunc = func(name string) ([]*files.File, error) {
		return []*files.File{file{name, string(r.Values)}.load()}, nil
	}

	var input []*files.File
	for _, f := range r.Files {
		input = append(input, f.load())
	}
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

func onlyMap(output template.Output) ([]byte, error) {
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
	return json.Marshal(documents[0])
}

func (f file) load() *files.File {
	return files.MustNewFileFromSource(files.NewBytesSource(f.Name, []byte(f.Content)))
}
