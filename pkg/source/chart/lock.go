package chart

import (
	"context"
	"fmt"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/source/chart/internal/fetch"
	"github.com/deployer/deployer/pkg/source/chart/internal/render"
)

// Pin ties a remote chart, or a remote dependency of any chart, to one package.
type Pin struct {
	// Chart, Repo and Range are what was asked for, without credentials. Chart is a URL, or a name in Repo.
	Chart, Repo, Range string
	// Version and Digest, a SHA-256, are the package's.
	Version, Digest string
	// NewestInRange and Newest are set under Lock.FindsNewest.
	NewestInRange, Newest string
}

// Lock limits a Source to some packages. One that the cache holds needs no request.
type Lock struct {
	// Pins may be more than are needed. Of two for the same request, the first counts.
	Pins []Pin
	// Extend resolves what has no pin, which is otherwise an error. FindsNewest asks the repositories for their versions.
	Extend, FindsNewest bool
}

// Pins fetches the chart and its dependencies, and returns the packages that came from elsewhere. It
// needs a Lock, and reads no values.
func (s *Source) Pins(ctx context.Context) ([]Pin, error) {
	c, err := s.fetch(ctx)
	if err != nil {
		return nil, err
	}
	return lists.Map(c.Pins, func(p fetch.Pin) Pin { return Pin(p) }), nil
}

func (s *Source) fetch(ctx context.Context) (*render.Chart, error) {
	client := fetch.Client{Progress: s.Progress}
	if l := s.Lock; l != nil {
		client.Lock = &fetch.Lock{Pins: lists.Map(l.Pins, func(p Pin) fetch.Pin { return fetch.Pin(p) }), Extend: l.Extend, FindsNewest: l.FindsNewest}
	}
	c, err := s.Shared.load(ctx, client, fetch.Request{Ref: s.Ref, Repo: s.Repo, Version: s.Version, Options: fetch.Options(s.Fetch)})
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", fetch.WithoutCredentials(s.Ref), err)
	}
	return c, nil
}
