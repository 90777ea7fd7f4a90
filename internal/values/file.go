package values

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/deployer/deployer/internal/manifest/aliases"
	"github.com/deployer/deployer/internal/manifest/syntax"
	"github.com/deployer/deployer/internal/memo"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/sops"
)

// Loader decrypts each file and fetches each reference once. The zero one is ready, and it is safe for concurrent use.
type Loader struct {
	decrypted sops.Cache
	fetched   memo.Map[[3]string, any]
}

// File is a file of values or of variables.
type File struct {
	// Name is its path. Content is as it is stored.
	Name    string
	Content []byte
	// Dir is the folder that its references are relative to.
	Dir string
	// Scope makes the file a template, if its name says so too.
	Scope *Scope
	// Parse reads YAML. Its error may start with "line N: ".
	Parse func([]byte) (map[string]any, error)
}

// Document is an evaluated file.
type Document struct {
	Tree map[string]any
	name string
	text []byte
	// lines has, for each line of a template's output, the template's line that printed it.
	lines []int
}

// Load decrypts a file, runs it if it is a template, and parses it. References stay as they are.
func (l *Loader) Load(ctx context.Context, f File) (_ *Document, err error) {
	stored := syntax.AsUTF8(f.Content)
	decrypter, d := l.decrypted.Decrypter(), &Document{name: f.Name}
	if d.text, err = decrypter.ChartValues(ctx, stored); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	encrypted := !bytes.Equal(d.text, stored)
	if f.Scope != nil && IsTemplate(f.Name) {
		err = l.runTemplate(ctx, f, d)
	} else if d.Tree, err = f.parse(d.text); err != nil {
		err = fmt.Errorf("%s: %w", f.Name, err)
	}
	if err != nil {
		return nil, redact.New(decrypter.Values()).Error(err)
	}
	if encrypted {
		shown, _ := f.parse(stored) // nothing is shown then
		d.Tree = markDecrypted(d.Tree, shown)
	}
	return d, nil
}

// Decrypt does the slow part of a later Load, which reports what fails.
func (l *Loader) Decrypt(ctx context.Context, path string) {
	if content, err := ReadFile(path); err == nil {
		_, _ = l.decrypted.Decrypter().ChartValues(ctx, syntax.AsUTF8(content))
	}
}

// IsTemplate reports whether a file's name makes it one.
func IsTemplate(name string) bool { return strings.HasSuffix(name, ".gotmpl") }

func (f File) parse(text []byte) (map[string]any, error) {
	if err := aliases.Check(text); err != nil {
		return nil, err
	}
	tree, err := f.Parse(text)
	line, cause := syntax.Misread(text)
	if line == 0 && err != nil {
		line, cause = syntax.Failure(text)
	}
	if line > 0 {
		return nil, &LineError{line, "invalid YAML: " + cause}
	}
	return tree, err
}

// runTemplate makes a Document's text the output of the template that it holds.
func (l *Loader) runTemplate(ctx context.Context, f File, d *Document) (err error) {
	source, first := string(d.text), l.newRun(ctx, f, Plain)
	if d.text, d.lines, err = first.file(source); err == nil {
		if d.Tree, err = f.parse(d.text); err != nil {
			err = d.inOutput(err)
		}
	}
	secrets := append(SecretLeaves(f.Scope.Variables), first.fetched...)
	if err != nil || len(secrets) == 0 {
		return Hide(err, secrets)
	}
	// If the template refuses other values, all of its output counts as secret.
	treeIn := func(view View) map[string]any {
		text, _, err := l.newRun(ctx, f, view).file(source)
		if err != nil {
			return nil
		}
		tree, _ := f.parse(text)
		return tree
	}
	var negated map[string]any
	if slices.ContainsFunc(secrets, func(s Scalar) bool { return s.Value == true || s.Value == false }) {
		negated = treeIn(Negated)
	}
	varied, longer := treeIn(Varied), treeIn(lengthened)
	if longer == nil && varied != nil {
		longer = lengthenEach(d.Tree, secrets, treeIn)
	}
	d.Tree = markDependent(d.Tree, varied, longer, negated, secrets)
	return context.Cause(ctx)
}

// lengthenEach is for a template that demands a length of some secret. It returns the output with all others longer.
func lengthenEach(tree map[string]any, secrets []Scalar, treeIn func(View) map[string]any) map[string]any {
	taken := map[string]bool{}
	view := func(s Scalar) any {
		s.Secret = s.Secret && taken[s.Text]
		return lengthened(s)
	}
	for _, secret := range secrets {
		taken[secret.Text] = true
		longer := treeIn(view)
		if taken[secret.Text] = longer != nil; longer != nil {
			tree = longer
		}
	}
	return tree
}

var linePattern = regexp.MustCompile(`\bline (\d+)(: )?`)

// inOutput gives a mistake in a template's output the template's lines.
func (d *Document) inOutput(err error) error {
	where := Origin{File: d.name}
	text := linePattern.ReplaceAllStringFunc(err.Error(), func(match string) string {
		parts := linePattern.FindStringSubmatch(match)
		line, _ := strconv.Atoi(parts[1])
		if line = d.sourceLine(line); where.Line == 0 && parts[2] != "" {
			where.Line = line
			return ""
		}
		return fmt.Sprintf("line %d%s", line, parts[2])
	})
	return fmt.Errorf("%s: in the template's output: %s", where, text)
}

func (d *Document) sourceLine(line int) int {
	if len(d.lines) == 0 || line == 0 {
		return line
	}
	return d.lines[min(line, len(d.lines))-1]
}

const maxFileBytes = 64 << 20

// ReadFile reads a file of limited size.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, errors.New(path + " is larger than the limit of 64 MiB")
	}
	return content, err
}
