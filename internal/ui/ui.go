// Package ui is the only place that prints: tables, diffs, progress, JSON,
// prompts and errors.
package ui

import (
	"bufio"
	"cmp"
	"io"
	"sync"
	"time"
)

// Style is how the output differs between the program's names.
type Style struct {
	// Name is the prefix of errors, and the Owner column's value for deployed objects.
	Name string
	// NoticesOnStdout sends progress, warnings and prompts where the results go.
	NoticesOnStdout bool
	// LiveProgress redraws a few lines in a terminal instead of printing one per event.
	LiveProgress bool
	// Remarks adds the mode, marks, conflicts and notes to a plan.
	Remarks bool
	// Summaries shows a plan as its summary, and keeps the log of a large apply short.
	Summaries bool
	// FitTables drops minor columns from a table that is wider than the window.
	FitTables bool
	// Singulars ends a table of one row with "1 app" where kapp says "1 apps".
	Singulars bool
	// KappDiffs puts line diffs in the order of the input, and shows the metadata that the server sets.
	KappDiffs bool
	// KappTables explains short column titles below a table, and wraps a long list of namespaces.
	KappTables bool
	// NestErrors breaks an error into indented pieces.
	NestErrors bool
	// AlwaysSucceeded ends every command that works with the line "Succeeded".
	AlwaysSucceeded bool
}

// Options come from the command line.
type Options struct {
	// Envelope collects all output into kapp's JSON object.
	Envelope bool
	// Machine keeps stdout for one document, and moves all else to stderr.
	Machine bool
	// TTY prints headers and the like even where stdout is no terminal.
	TTY     bool
	NoColor bool
	// Columns are the keys or titles of the table columns to show.
	Columns []string
}

// refreshInterval is how long output may sit in a buffer.
const refreshInterval = 100 * time.Millisecond

// UI is safe for concurrent use. Close writes what it still holds.
type UI struct {
	style   Style
	options Options
	now     func() time.Time

	stdout, stderr *stream
	// results and notices are each one of the two streams.
	results, notices *stream
	envelope         *envelope

	mu      sync.Mutex
	current *stream
	timer   *time.Timer
	// progress is what each refresh redraws: that of one app, or of a project.
	progress interface{ tick() }
	drawn    int
	warned   map[string]bool
}

// spacing says whether empty lines separate a piece of output from the pieces around it.
type spacing int

const (
	// flowing pieces follow each other without a gap.
	flowing spacing = iota + 1
	// paragraph has an empty line before and after it.
	paragraph
)

type stream struct {
	*bufio.Writer
	sink   *sink
	device device
	color  bool
	// bare leaves out everything but the data.
	bare bool
	// last is shared by two streams that go to one screen or log.
	last *spacing
}

// New returns a UI with the default options.
func New(stdout, stderr io.Writer, style Style) *UI {
	u := &UI{style: style, now: time.Now, stdout: newStream(stdout), stderr: newStream(stderr), warned: map[string]bool{}}
	if sameFile(stdout, stderr) {
		u.stderr.last = u.stdout.last
	}
	u.current = u.stdout
	u.Configure(Options{TTY: true})
	return u
}

func newStream(w io.Writer) *stream {
	below := &sink{Writer: w}
	return &stream{Writer: bufio.NewWriterSize(below, 64<<10), sink: below, device: deviceOf(w), last: new(spacing)}
}

// Configure sets the options. It must come before any output.
func (u *UI) Configure(options Options) {
	u.options = options
	u.results, u.notices = u.stdout, u.stderr
	switch {
	case options.Machine:
		u.results = u.stderr
	case u.style.NoticesOnStdout:
		u.notices = u.stdout
	}
	if options.Envelope {
		u.envelope = &envelope{}
	}
	u.stdout.bare = !options.TTY && !u.stdout.device.terminal
	for _, s := range []*stream{u.stdout, u.stderr} {
		s.color = !options.NoColor && !options.Envelope && s.device.wantsColor()
	}
}

// Decorated reports whether anything but the data is shown.
func (u *UI) Decorated() bool { return u.envelope != nil || !u.results.bare }

// Line prints a remark among the results. It is left out where stdout gets only the data.
func (u *UI) Line(text string) { u.lines(u.results, paragraph, plain(text)) }

// Notice tells of what the command does or did.
func (u *UI) Notice(text string) { u.lines(u.notices, paragraph, plain(text)) }

// Trace prints a line of --debug.
func (u *UI) Trace(text string) { u.lines(u.notices, flowing, span{faint, "debug: " + text}) }

// Warn prints a warning, once per text.
func (u *UI) Warn(text string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !u.warned[text] {
		u.warned[text] = true
		u.writeLines(u.notices, flowing, span{yellow, "Warning: " + text})
	}
}

// Block prints data, such as YAML, and adds no newline.
func (u *UI) Block(text string) { u.block(u.results, plain(text)) }

// Succeeded ends a command that worked. Only one that changed something has a summary.
func (u *UI) Succeeded(summary string) {
	if u.style.AlwaysSucceeded || u.envelope != nil {
		u.lines(u.notices, paragraph, plain("Succeeded"))
	} else if summary != "" {
		u.lines(u.notices, paragraph, span{green, "Succeeded"}, plain(": "+summary))
	}
}

// Close writes the envelope and all buffered output, and returns the first failure to write to stdout.
func (u *UI) Close() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	var err error
	if u.envelope != nil {
		err = u.writeJSON(u.envelope, "    ")
	}
	if u.timer != nil {
		u.timer.Stop()
	}
	u.flush()
	return cmp.Or(err, u.stdout.Flush())
}

func (u *UI) lines(to *stream, space spacing, spans ...span) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.writeLines(to, space, spans...)
}

func (u *UI) writeLines(to *stream, space spacing, spans ...span) {
	if u.envelope != nil {
		u.envelope.Lines = append(u.envelope.Lines, render(false, spans...))
	} else if !to.bare {
		u.write(to, space, noCommands(render(to.color, spans...))+"\n")
	}
}

func (u *UI) block(to *stream, spans ...span) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.envelope != nil {
		u.envelope.Blocks = append(u.envelope.Blocks, render(false, spans...))
	} else {
		u.write(to, flowing, render(to.color, spans...))
	}
}

// write prints text, which must have been through render. The caller holds u.mu.
func (u *UI) write(to *stream, space spacing, text string) {
	u.eraseLive()
	u.use(to)
	if *to.last == paragraph || *to.last == flowing && space == paragraph {
		text = "\n" + text
	}
	*to.last = space
	_, _ = to.WriteString(text) // A bufio.Writer keeps its error for Close.
	u.refreshSoon()
}

// use switches to a stream, and first flushes the other one so that their output stays in order.
func (u *UI) use(to *stream) {
	if u.current != to {
		u.flush()
		u.current = to
	}
}

func (u *UI) flush() { _ = u.current.Flush() }

func (u *UI) refreshSoon() {
	if u.timer == nil {
		u.timer = time.AfterFunc(refreshInterval, u.refresh)
	}
}

func (u *UI) refresh() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.progress != nil {
		u.progress.tick()
	}
	u.flush()
	if u.timer = nil; u.progress != nil {
		u.refreshSoon()
	}
}
