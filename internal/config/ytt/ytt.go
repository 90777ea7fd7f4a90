// Package ytt runs the ytt overlays and Starlark functions that a Config holds.
package ytt

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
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
	return run(overlay, values, file{"object.yml", string(text)}, file{overlayFile, overlay})
}

// IsDone calls the script's is_done with the resource and returns the dict that it gives.
func IsDone(script string, resource map[string]any) (map[string]any, error) {
	const call = loadIsDone + `#@ load("@ytt:data", "data")` + "\n--- #@ is_done(data.values)\n"
	return run(script, resource, file{scriptFile, script}, file{"call.yml", call})
}

// CheckIsDone reports whether a script compiles and defines is_done.
func CheckIsDone(script string) error {
	_, err := run(script, map[string]any{}, file{scriptFile, script}, file{"call.yml", loadIsDone + "loaded: true\n"})
	return err
}

// Withhold reduces an error to the script's line. A script can put what it was
// given into its error in any encoding, so no search could make the text safe.
func Withhold(err error) error {
	if errors.Is(err, errStopped) {
		return err
	}
	where := "the script"
	position := regexp.MustCompile(`(?m)^\s+(?:overlay\.yml:)?(\d+) \| `)
	if found := position.FindStringSubmatch(err.Error()); found != nil {
		where = "line " + found[1] + " of the script"
	}
	return fmt.Errorf("%s failed; the message is not shown, as it may quote secret values", where)
}
