package ui

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/lists"
)

var (
	deployerStyle = Style{Name: "deployer", LiveProgress: true, Remarks: true, FitTables: true, Singulars: true}
	kappStyle     = Style{Name: "kapp", NoticesOnStdout: true, NestErrors: true, AlwaysSucceeded: true}
	testTime      = time.Date(2024, 3, 1, 15, 4, 5, 0, time.UTC)
)

// capture returns what a function prints on stdout and stderr, at a fixed time.
func capture(t *testing.T, style Style, options Options, show func(*UI)) (stdout, stderr string) {
	t.Helper()
	t.Setenv("FORCE_COLOR", "")
	var out, errs strings.Builder
	u := New(&out, &errs, style)
	u.now = func() time.Time { return testTime }
	u.Configure(options)
	show(u)
	require.NoError(t, u.Close())
	return out.String(), errs.String()
}

func TestStreams(t *testing.T) {
	tests := map[string]struct {
		style          Style
		options        Options
		stdout, stderr string
	}{
		"deployer":             {deployerStyle, Options{TTY: true}, "line\n\ndata\n", "Warning: old\n\nSucceeded: 1 change\n"},
		"kapp":                 {kappStyle, Options{TTY: true}, "line\n\ndata\nWarning: old\n\nSucceeded\n", ""},
		"kapp in a pipe":       {kappStyle, Options{}, "data\n", ""},
		"-o keeps stdout free": {kappStyle, Options{Machine: true}, "", "line\n\ndata\nWarning: old\n\nSucceeded\n"},
		"envelope": {kappStyle, Options{Envelope: true}, `{
    "Tables": null,
    "Blocks": [
        "data\n"
    ],
    "Lines": [
        "line",
        "Warning: old",
        "Succeeded"
    ]
}
`, ""},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			stdout, stderr := capture(t, test.style, test.options, func(u *UI) {
				u.Line("line")
				u.Block("data\n")
				u.Warn("old")
				u.Warn("old")
				u.Succeeded("1 change")
			})
			assert.Equal(t, test.stdout, stdout)
			assert.Equal(t, test.stderr, stderr)
		})
	}
}

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"a\tb\nc é":                 "a\tb\nc é",
		"\x1b[31mred\x1b[0m":        "red",
		"a\x1b]0;title\ab":          "ab",
		"a\x1b]8;;url\x1b\\b":       "ab",
		"over\rwrite\b\x00\x7f":     "overwrite",
		"\u009b2J \x9b2J":           "2J \ufffd2J",
		"\x1b\x1b[0m[2J lone \x1bc": "[2J lone c",
	} {
		assert.Equal(t, want, clean(text), "%q", text)
	}
}

func TestColorFromEnvironment(t *testing.T) {
	tests := []struct {
		terminal             bool
		term, force, noColor string
		want                 bool
	}{
		{terminal: true, want: true},
		{terminal: true, term: "dumb"},
		{terminal: true, noColor: "1"},
		{terminal: true, force: "0"},
		{force: "2", want: true},
		{force: "1", noColor: "1"},
		{},
	}
	for _, test := range tests {
		t.Setenv("TERM", test.term)
		t.Setenv("FORCE_COLOR", test.force)
		t.Setenv("NO_COLOR", test.noColor)
		assert.Equal(t, test.want, device{escapes: test.terminal}.wantsColor(), "%+v", test)
	}
}

func TestNest(t *testing.T) {
	for text, want := range map[string]string{
		"waiting on reconcile job/x (batch/v1) namespace: ns: Finished unsuccessfully (Failed with reason R: Too many)": "" +
			"waiting on reconcile job/x (batch/v1) namespace: ns:\n  Finished unsuccessfully (Failed with reason R: Too many)",
		`create x: Creating resource x: API server says: Service "x" is invalid: [spec.a: Required value, spec.b[0]: Invalid value: "a, b"] (reason: Invalid)`: "" +
			"create x:\n  Creating resource x:\n    API server says:\n      Service \"x\" is invalid:\n\n" +
			"  - spec.a: Required value\n\n  - spec.b[0]: Invalid value: \"a, b\"\n\n(reason: Invalid)",
		"Timed out waiting after 1s for resources: [a namespace: x, b]": "Timed out waiting after 1s for resources: [a namespace: x, b]",
		"Ownership errors:\n- Resource: Taken":                          "Ownership errors:\n- Resource: Taken",
		"Asking for confirmation: EOF":                                  "Asking for confirmation: EOF",
		"ends with: ":                                                   "ends with: ",
	} {
		assert.Equal(t, want, nest(text))
	}
}

func TestErrorsGoToStderrEvenInAPipe(t *testing.T) {
	stdout, stderr := capture(t, kappStyle, Options{}, func(u *UI) { u.Error(errors.New("Asking: Nobody\x1b[2J")) })
	assert.Empty(t, stdout)
	assert.Equal(t, "kapp: Error: Asking:\n  Nobody\n", stderr)
}

func TestConfirm(t *testing.T) {
	for input, want := range map[string]string{
		"y\n": "", "YES\r\n": "", "y": "", "what\ny\n": "", "\n": "Stopped", "n\n": "Stopped", "": "Asking for confirmation: EOF\n" + passYes,
	} {
		_, stderr := capture(t, deployerStyle, Options{TTY: true}, func(u *UI) {
			assert.Equal(t, want, errorText(u.Confirm(t.Context(), strings.NewReader(input))), "%q", input)
		})
		assert.Contains(t, stderr, "Continue? [yN]: ")
	}
}

func TestConfirmEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	silent, writer := io.Pipe()
	defer writer.Close()
	capture(t, deployerStyle, Options{}, func(u *UI) { assert.ErrorIs(t, u.Confirm(ctx, silent), context.Canceled) })
}

func TestEnvelopeCannotPrompt(t *testing.T) {
	capture(t, kappStyle, Options{Envelope: true}, func(u *UI) {
		assert.ErrorContains(t, u.Confirm(t.Context(), strings.NewReader("y\n")), "-y")
	})
}

func TestFit(t *testing.T) {
	for window, want := range map[int][]bool{16: {false, false, false}, 15: {false, true, false}, 4: {false, true, true}} {
		narrow := table{columns: []column{{title: "Name"}, {title: "Age", minor: true}, {title: "Ri", minor: true}}, rows: [][]string{{"a", "1s", "xyz\nab"}}}
		narrow.fit(window)
		assert.Equal(t, want, lists.Map(narrow.columns, func(c column) bool { return c.hidden }), window)
	}
}

func TestFooterOfOneRow(t *testing.T) {
	for style, want := range map[Style]string{deployerStyle: "\n1 label\n", kappStyle: "\n1 labels\n"} {
		stdout, _ := capture(t, style, Options{TTY: true}, func(u *UI) {
			require.NoError(t, u.LabelCounts([]LabelCount{{Name: "team", Objects: 3}}, false))
		})
		assert.Contains(t, stdout, want)
	}
}
