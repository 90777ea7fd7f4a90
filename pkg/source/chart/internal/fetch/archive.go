package fetch

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/deployer/deployer/internal/manifest/aliases"
)

const (
	// MaxBytes bounds a download, and a chart with all its subcharts once unpacked.
	MaxBytes = 100 << 20
	// maxNesting bounds how deep subcharts lie within each other.
	maxNesting = 20
)

var (
	// ErrTooLarge is the error for more than MaxBytes.
	ErrTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", MaxBytes>>20)
	// ErrUnpacksBig is the same for compressed data.
	ErrUnpacksBig = fmt.Errorf("it unpacks to more than the limit of %d MiB", MaxBytes>>20)

	errTooDeep = fmt.Errorf("its subcharts are nested deeper than the limit of %d levels", maxNesting)
)

// archive is a chart's package. It has a provenance file only if that is to be verified, and no name in a registry.
type archive struct {
	name string
	// version is the index's or the tag, if one was chosen.
	version          string
	data, provenance []byte
}

// loadPath reads a chart's folder or package.
func (f *fetcher) loadPath(name string) (*Chart, error) {
	if info, err := os.Stat(name); err != nil || !info.IsDir() {
		a := archive{name: filepath.Base(name)}
		if a.data, err = readFile(name); err == nil && f.Verify {
			if a.provenance, err = readFile(name + ".prov"); err != nil {
				err = fmt.Errorf("%w: %w", errUnsigned, err)
			}
		}
		return f.open(a, err)
	}
	if f.Verify {
		return nil, errors.New("a folder cannot be verified, only a signed package")
	}
	if _, err := os.Stat(filepath.Join(name, "Chart.yaml")); errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the folder has no Chart.yaml")
	}
	if err := new(archiveCheck).checkFolder(name, 0); err != nil {
		return nil, err
	}
	c, err := loader.LoadDir(name)
	return &Chart{Chart: c, Folder: name}, err
}

// open takes the results of a read or download.
func (f *fetcher) open(a archive, err error) (*Chart, error) {
	if err != nil {
		return nil, err
	}
	if err := new(archiveCheck).check(bytes.NewReader(a.data), 0); err != nil {
		return nil, err
	}
	c, err := loader.LoadArchive(bytes.NewReader(a.data))
	if err == nil && f.Verify {
		a.name = cmp.Or(a.name, c.Name()+"-"+c.Metadata.Version+".tgz")
		err = verify(a, f.Keyring)
	}
	return &Chart{Chart: c, Digest: digest.FromBytes(a.data)}, err
}

// archiveCheck counts the size of packages within packages, to each of which
// Helm's loader would grant its whole limit again, and what aliases add to their files.
type archiveCheck struct {
	size    int64
	aliases aliases.Counter
}

// parsedFiles are those that Helm's loader reads as YAML.
var parsedFiles = []string{"Chart.yaml", "Chart.lock", "values.yaml", "requirements.yaml", "requirements.lock"}

func (a *archiveCheck) check(from io.Reader, depth int) error {
	if depth > maxNesting {
		return errTooDeep
	}
	unzipped, err := gzip.NewReader(from)
	if err != nil {
		return errors.New("it is not a chart package (a .tgz file)")
	}
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("the package is damaged: %w", err)
		}
		const headerBytes = 512
		a.size += headerBytes + min(header.Size, MaxBytes)
		name := strings.ReplaceAll(header.Name, `\`, "/")
		switch {
		case a.size > MaxBytes:
			return ErrUnpacksBig
		case !filepath.IsLocal(name):
			return fmt.Errorf("the package holds a file outside its folder: %q", header.Name)
		case isPackagedSubchart(name):
			if err := a.check(files, depth+1); err != nil {
				return err
			}
		case slices.Contains(parsedFiles, path.Base(name)):
			if err := a.checkYAML(files); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
}

func isPackagedSubchart(name string) bool {
	return path.Ext(name) == ".tgz" && path.Base(path.Dir(name)) == "charts" && strings.IndexAny(path.Base(name), "_.") != 0
}

func (a *archiveCheck) checkYAML(file io.Reader) error {
	text, err := ReadAll(file)
	if err != nil {
		return err
	}
	return a.aliases.Check(text)
}

// checkFolder follows links to subcharts, as Helm's loader does. That
// reports what cannot be read, unless .helmignore leaves it out.
func (a *archiveCheck) checkFolder(folder string, depth int) error {
	if depth > maxNesting {
		return errTooDeep
	}
	for _, name := range parsedFiles {
		text, _ := readFile(filepath.Join(folder, name))
		if err := a.aliases.Check(text); err != nil {
			return fmt.Errorf("%s: %w", filepath.Join(folder, name), err)
		}
	}
	entries, _ := os.ReadDir(filepath.Join(folder, "charts"))
	for _, entry := range entries {
		name := filepath.Join(folder, "charts", entry.Name())
		if !isPackagedSubchart(filepath.ToSlash(name)) {
			if err := a.checkFolder(name, depth+1); err != nil {
				return err
			}
			continue
		}
		data, err := readFile(name)
		if err == nil {
			err = a.check(bytes.NewReader(data), depth+1)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// readFile reads up to the limit. Its errors leave the name to the caller.
func readFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	return ReadAll(file)
}

// ReadAll reads up to MaxBytes.
func ReadAll(from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, MaxBytes+1))
	if len(data) > MaxBytes {
		return nil, ErrTooLarge
	}
	return data, err
}
