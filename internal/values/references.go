package values

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/deployer/deployer/internal/manifest/syntax"
	"github.com/deployer/deployer/internal/redact"
)

// reference is the syntax of the program vals, which helmfile uses. Inside a longer text, one ends at a blank or a "+".
var reference = regexp.MustCompile(`(?:secret)?ref\+([\w-]+)://([^+\n ]*[^+\n ",])\+?`)

// HasReferences reports whether any text of a tree holds one.
func HasReferences(tree any) (found bool) {
	MapLeaves(tree, func(_ Path, leaf any) any {
		found = found || reference.MatchString(AsScalar(leaf).Text)
		return nil
	})
	return found
}

// Resolve copies a tree with secret leaves in place of its references, whose paths are relative to dir.
// What a reference gives is not searched for further ones. origin may be nil.
func (l *Loader) Resolve(ctx context.Context, tree any, dir string, origin func(Path) Origin) (any, error) {
	var failed error
	resolved := MapLeaves(tree, func(path Path, leaf any) any {
		if scalar := AsScalar(leaf); failed == nil && reference.MatchString(scalar.Text) {
			if leaf, failed = l.resolveText(ctx, scalar, dir); failed != nil && origin != nil {
				failed = fmt.Errorf("%s: %w", origin(path), failed)
			}
		}
		return leaf
	})
	return resolved, failed
}

// resolveText gives a text that is only a reference the type of its result.
func (l *Loader) resolveText(ctx context.Context, text Scalar, dir string) (any, error) {
	resolved, other, end := Scalar{Secret: true, Holds: slices.Clone(text.Holds)}, "", 0
	for _, at := range reference.FindAllStringSubmatchIndex(text.Text, -1) {
		scheme, address := text.Text[at[2]:at[3]], text.Text[at[4]:at[5]]
		value, err := l.fetched.Get([3]string{dir, scheme, address}, func() (any, error) { return l.fetch(ctx, dir, scheme, address) })
		value = MapLeaves(ForChart(value, true), func(_ Path, leaf any) any { return secret(leaf) })
		part, isScalar := value.(Scalar)
		switch {
		case err != nil:
			return nil, fmt.Errorf("ref+%s: %w", scheme, err)
		case value != nil && at[1]-at[0] == len(text.Text):
			return value, nil
		case !isScalar:
			return nil, fmt.Errorf("ref+%s: it gives no text", scheme)
		}
		before := text.Text[end:at[0]]
		resolved.Text, other, end = resolved.Text+before+part.Text, other+before+redact.VaryText(part.Text), at[1]
		resolved.Holds = append(resolved.Holds, part.Text)
	}
	if resolved.Text += text.Text[end:]; !text.Secret {
		resolved.Other = other + text.Text[end:]
	}
	resolved.Value = resolved.Text
	return resolved, nil
}

// ownQueries are the parameters that need no vals. The format of an encrypted file shows in its content.
var ownQueries = []string{"file?", "file?encode=raw", "file?encode=base64", "sops?", "sops?format=yaml", "sops?format=json", "sops?format=binary"}

func (l *Loader) fetch(ctx context.Context, dir, scheme, address string) (any, error) {
	location, fragment, _ := strings.Cut(address, "#")
	name, query, _ := strings.Cut(location, "?")
	if !slices.Contains(ownQueries, scheme+"?"+query) {
		return askVals(ctx, dir, "ref+"+scheme+"://"+address)
	}
	name = relativeTo(dir, name)
	content, err := ReadFile(name)
	if err != nil {
		return nil, err
	}
	if stored := content; scheme == "sops" {
		if content, err = l.decrypted.Decrypter().File(ctx, stored); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		} else if bytes.Equal(content, stored) {
			return nil, fmt.Errorf("%s is not encrypted with SOPS", name)
		}
	}
	switch {
	case fragment != "":
		return valueAt(name, content, fragment)
	case query == "encode=base64":
		return base64.StdEncoding.EncodeToString(content), nil
	}
	return string(content), nil
}

// valueAt returns the value that keys with slashes between them lead to.
func valueAt(name string, content []byte, keys string) (any, error) {
	tree, err := File{Parse: ParseVariables}.parse(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var path Path
	for key := range strings.SplitSeq(strings.TrimPrefix(keys, "/"), "/") {
		path = append(path, key)
	}
	if value := path.in(tree); value != nil {
		return value, nil
	}
	return nil, fmt.Errorf("%s has no value at %s", name, keys)
}

func askVals(ctx context.Context, dir, reference string) (any, error) {
	request, _ := syntax.Format(map[string]string{"value": reference}) // a text always encodes
	cmd := exec.CommandContext(ctx, "vals", "eval", "-f", "-")
	var stderr bytes.Buffer
	// A helper that vals has started may keep the pipes open.
	cmd.Dir, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = dir, strings.NewReader(request), &stderr, time.Second
	output, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("this reference needs the program vals, which is not on PATH; install it from https://github.com/helmfile/vals")
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return nil, fmt.Errorf("vals cannot resolve it: %s", cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	value, err := valueAt("the output of vals", output, "value")
	if AsScalar(value).Text == reference {
		return nil, errors.New("vals has left it as it is")
	}
	return value, err
}
