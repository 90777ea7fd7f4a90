package chart

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"
	"go.yaml.in/yaml/v3"
)

// indexEntry is one version of a chart in a repository's index.yaml.
type indexEntry struct {
	Version string   `yaml:"version"`
	URLs    []string `yaml:"urls"`
	Digest  string   `yaml:"digest"`
}

func (f *fetcher) fromRepository(ctx context.Context, address, name, version string) ([]byte, error) {
	r, err := repositoryAt(address)
	if err != nil {
		return nil, fmt.Errorf("repository %s: %w", withoutCredentials(address), err)
	}
	base, _ := url.Parse(address)
	indexURL := base.JoinPath("index.yaml")
	readIndex, _ := f.indexes.LoadOrStore(address, sync.OnceValues(func() ([]byte, error) { return f.get(ctx, r, indexURL.String()) }))
	index, err := readIndex.(func() ([]byte, error))()
	var entry indexEntry
	if err == nil {
		entry, err = findEntry(index, name, version)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", withoutCredentials(indexURL.String()), err)
	}

	location, err := indexURL.Parse(entry.URLs[0])
	if err != nil {
		return nil, fmt.Errorf("the index's address of version %s is %w", entry.Version, errNotURL)
	}
	if location.Scheme+"://" == ociScheme {
		return f.fromRegistry(ctx, location.String(), entry.Version)
	}
	if sameOrigin(location, base) {
		location.RawQuery = cmp.Or(location.RawQuery, base.RawQuery)
	}
	download := func() ([]byte, error) {
		archive, err := f.get(ctx, r, location.String())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", withoutCredentials(location.String()), err)
		}
		return archive, nil
	}
	if entry.Digest == "" {
		return download()
	}
	return cached(digest.NewDigestFromEncoded(digest.SHA256, strings.TrimPrefix(entry.Digest, "sha256:")), download)
}

func findEntry(index []byte, name, version string) (indexEntry, error) {
	var parsed struct {
		Entries map[string][]indexEntry `yaml:"entries"`
	}
	if yaml.Unmarshal(entriesOf(index, name), &parsed) != nil || len(parsed.Entries[name]) == 0 {
		if yaml.Unmarshal(index, &parsed) != nil || parsed.Entries == nil {
			return indexEntry{}, errors.New("this is not the index of a chart repository")
		}
	}
	entries := slices.DeleteFunc(parsed.Entries[name], func(e indexEntry) bool { return len(e.URLs) == 0 })
	if len(entries) == 0 {
		return indexEntry{}, errors.New("the repository has no such chart")
	}
	versions := make([]string, len(entries))
	for i, entry := range entries {
		versions[i] = entry.Version
	}
	chosen, err := chooseVersion(versions, version)
	if err != nil {
		return indexEntry{}, err
	}
	return entries[slices.Index(versions, chosen)], nil
}

// entriesOf cuts one chart out of an index as Helm writes it. Parsing all of a
// large repository's index takes seconds.
func entriesOf(index []byte, name string) []byte {
	heading := "\n  " + name + ":\n"
	_, rest, _ := bytes.Cut(index, []byte(heading))
	section := []byte("entries:" + heading)
	for line := range bytes.Lines(rest) {
		if !bytes.HasPrefix(line, []byte("   ")) && !bytes.HasPrefix(line, []byte("  -")) && len(bytes.TrimSpace(line)) > 0 {
			break
		}
		section = append(section, line...)
	}
	return section
}

// chooseVersion returns the wanted version, or the newest in its range. As in
// Helm, no range means any version but a pre-release.
func chooseVersion(versions []string, wanted string) (string, error) {
	if slices.Contains(versions, wanted) {
		return wanted, nil
	}
	constraint, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return "", fmt.Errorf("%q is no version or range", wanted)
	}
	var parsed []*semver.Version
	for _, text := range versions {
		if version, err := semver.NewVersion(text); err == nil {
			parsed = append(parsed, version)
		}
	}
	slices.SortFunc(parsed, func(a, b *semver.Version) int { return b.Compare(a) })
	if i := slices.IndexFunc(parsed, constraint.Check); i >= 0 {
		return parsed[i].Original(), nil
	}
	if len(parsed) == 0 {
		return "", errors.New("it has no versions")
	}
	return "", fmt.Errorf("no version matches %s; the newest is %s", cmp.Or(wanted, "*"), parsed[0].Original())
}
