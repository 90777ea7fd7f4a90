package source

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/sops"
	"github.com/deployer/deployer/pkg/resources"
)

// Files are plain manifests. Those that SOPS encrypted are decrypted, and their values masked.
type Files struct {
	// Paths are files, folders, HTTP(S) URLs, or "-" for Stdin, which only one Render can read.
	Paths []string
	Stdin io.Reader
	// Tolerate, if set, hears of the mistakes that kapp lets pass, which then are no error.
	Tolerate func(error)
}

// Render loads the files, which are the same for every target. With an error it still returns the objects that were in order.
func (f Files) Render(ctx context.Context, _ Target) (*Rendered, error) {
	var decrypter sops.Decrypter
	objects, err := resources.Load(ctx, f.Paths, resources.LoadOptions{Stdin: f.Stdin, Warn: f.Tolerate, Decrypt: decrypter.Manifests})
	secrets := decrypter.Values()
	return &Rendered{Objects: objects, Paths: f.Paths, Secrets: secrets}, redact.New(secrets).Error(err)
}

// Joined is several sources as one. At most one may be a chart, since an app records one release.
type Joined []Source

// Render returns the objects in the order of the sources, or the errors of them all.
func (j Joined) Render(ctx context.Context, target Target) (*Rendered, error) {
	var all Rendered
	var errs []error
	for _, source := range j {
		one, err := source.Render(ctx, target)
		if err == nil && one.Release != nil && all.Release != nil {
			err = errors.New("an app can have only one chart; make the others its dependencies")
		}
		if err != nil {
			errs = append(errs, err)
			continue
		}
		all.Objects, all.Secrets = append(all.Objects, one.Objects...), append(all.Secrets, one.Secrets...)
		all.Paths, all.Remarks = append(all.Paths, one.Paths...), append(all.Remarks, one.Remarks...)
		all.Release = cmp.Or(all.Release, one.Release)
	}
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	return &all, nil
}
