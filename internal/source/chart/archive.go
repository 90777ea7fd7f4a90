package chart

import (
	"archive/tar"
	"bytes"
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

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/deployer/deployer/internal/manifest/aliases"
)

const (
	mebibyte = 1 << 20
	// maxChartBytes bounds a download, and a chart with all its subcharts once unpacked.
	maxChartBytes = 100 * mebibyte
	// maxNesting bounds how deep subcharts lie within each other.
	maxNesting = 20
)

var (
	errTooLarge   = fmt.Errorf("it is larger than the limit of %d MiB", maxChartBytes/mebibyte)
	errUnpacksBig = fmt.Errorf("it unpacks to more than the limit of %d MiB", maxChartBytes/mebibyte)
	errTooDeep    = fmt.Errorf("its subcharts are nested deeper than the limit of %d levels", maxNesting)
)

// loadPath reads a chart's folder or package.
func loadPath(name string) (*loadedChart, error) {
	if info, err := os.Stat(name); err != nil || !info.IsDir() {
		return unpack(readFile(name))
	}
	if _, err := os.Stat(filepath.Join(name, "Chart.yaml")); errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the folder has no Chart.yaml")
	}
	if err := new(archiveCheck).checkFolder(name, 0); err != nil {
		return nil, err
	}
	c, err := loader.LoadDir(name)
	return &loadedChart{Chart: c, folder: name}, err
}

// unpack takes the results of a read or download.
func unpack(archive []byte, err error) (*loadedChart, error) {
	if err != nil {
		return nil, err
	}
	if err := new(archiveCheck).check(bytes.NewReader(archive), 0); err != nil {
		return nil, err
	}
	c, err := loader.LoadArchive(bytes.NewReader(archive))
	return &loadedChart{Chart: c}, err
}

// archiveCheck counts the size of packages within packages, to each of which
// Helm's loader would grant its whole limit again, and what aliases add to their files.
type archiveCheck struct {
	size    int64
	aliases aliases.Counter
}

// parsedFiles are those that Helm's loader reads as YAML.
var parsedFiles = []string{"Chart.yaml", "Chart.lock", "values.yaml", "requirements.yaml", "requirements.lock"}

func (a *archiveCheck) check(archive io.Reader, depth int) error {
	if depth > maxNesting {
		return errTooDeep
	}
	unzipped, err := gzip.NewReader(archive)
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
		a.size += headerBytes + min(header.Size, maxChartBytes)
		name := strings.ReplaceAll(header.Name, `\`, "/")
		switch {
		case a.size > maxChartBytes:
			return errUnpacksBig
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
	text, err := readAll(file)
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
		archive, err := readFile(name)
		if err == nil {
			err = a.check(bytes.NewReader(archive), depth+1)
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
	return readAll(file)
}

func readAll(from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, maxChartBytes+1))
	if len(data) > maxChartBytes {
		return nil, errTooLarge
	}
	return data, err
}
