package fetch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"
	"helm.sh/helm/v4/pkg/registry"
	"helm.sh/helm/v4/pkg/repo/v1"
	"sigs.k8s.io/yaml"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest/aliases"
	"github.com/deployer/deployer/pkg/option"
)

// entries returns a chart's versions in a repository's index, the newest first.
func (f *fetcher) entries(ctx context.Context, r repository, name string) (entries repo.ChartVersions, _ error) {
	indexURL := r.url.JoinPath("index.yaml")
	index, err := f.indexes.Get(r.Entry, func() ([]byte, error) { return f.get(ctx, r, indexURL, textFile) })
	if err == nil {
		entries, err = findEntries(index, name)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", WithoutCredentials(indexURL.String()), err)
	}
	return entries, nil
}

func versionsOf(entries repo.ChartVersions) []string {
	return lists.Map(entries, func(e *repo.ChartVersion) string { return e.Version })
}

func (f *fetcher) fromIndex(ctx context.Context, r repository, name, version string) (a archive, _ error) {
	entries, err := f.entries(ctx, r, name)
	if err != nil {
		return a, err
	}
	indexURL, versions := r.url.JoinPath("index.yaml"), versionsOf(entries)
	if version, err = chooseVersion(versions, version); err != nil {
		return a, fmt.Errorf("%s: %w", WithoutCredentials(indexURL.String()), err)
	}
	entry := entries[slices.Index(versions, version)]
	location, err := indexURL.Parse(entry.URLs[0])
	switch {
	case err != nil:
		return a, fmt.Errorf("the index's address of version %s is %w", entry.Version, errNotURL)
	case location.Scheme == "oci":
		return f.download(ctx, repository{url: location}, "", entry.Version)
	case sameOrigin(location, r.url):
		location.RawQuery = cmp.Or(location.RawQuery, r.url.RawQuery)
	}
	var want digest.Digest
	if entry.Digest != "" {
		want = digest.NewDigestFromEncoded(digest.SHA256, strings.ToLower(strings.TrimPrefix(entry.Digest, "sha256:")))
	}
	if a, err = f.fromURL(ctx, r, location, want); err != nil {
		err = fmt.Errorf("%s: %w", WithoutCredentials(location.String()), err)
	}
	a.version = version
	return a, err
}

func findEntries(text []byte, name string) (repo.ChartVersions, error) {
	index, err := parseIndex(entriesOf(text, name))
	if err != nil || len(index.Entries[name]) == 0 {
		if index, err = parseIndex(text); err != nil {
			return nil, err
		}
	}
	entries := slices.DeleteFunc(index.Entries[name], func(e *repo.ChartVersion) bool { return e == nil || e.Metadata == nil || len(e.URLs) == 0 })
	if len(entries) == 0 {
		return nil, errors.New("the repository has no such chart")
	}
	sort.Sort(sort.Reverse(entries))
	return entries, nil
}

func parseIndex(text []byte) (index repo.IndexFile, _ error) {
	if err := new(aliases.Counter).Check(text); err != nil {
		return index, err
	}
	if json.Unmarshal(text, &index) != nil && yaml.Unmarshal(text, &index) != nil || index.Entries == nil {
		return index, errors.New("this is not the index of a chart repository")
	}
	return index, nil
}

// entriesOf cuts one chart out of an index as Helm writes it. Parsing all of a
// large repository's index takes seconds.
func entriesOf(index []byte, name string) []byte {
	heading := "\n  " + name + ":\n"
	_, rest, _ := bytes.Cut(index, []byte(heading))
	section := []byte("entries:" + heading)
	for line := range bytes.Lines(rest) {
		if text := bytes.TrimSpace(line); !bytes.HasPrefix(line, []byte("   ")) && !bytes.HasPrefix(line, []byte("  -")) && len(text) > 0 && text[0] != '#' {
			break
		}
		section = append(section, line...)
	}
	return section
}

// chooseVersion takes versions with the newest first. IndexFile.Get makes the same choice, but logs.
func chooseVersion(versions []string, wanted string) (string, error) {
	chosen, err := registry.GetTagMatchingVersionOrConstraint(versions, wanted)
	if err == nil {
		return chosen, nil
	} else if _, err := semver.NewConstraint(cmp.Or(wanted, "*")); err != nil {
		return "", fmt.Errorf("%q is no version or range", wanted)
	} else if len(versions) == 0 {
		return "", fmt.Errorf("no tag is a version such as 1.2.3; name the tag with %s", option.Version)
	}
	return "", fmt.Errorf("no version matches %s; the newest is %s", cmp.Or(wanted, "*"), versions[0])
}
