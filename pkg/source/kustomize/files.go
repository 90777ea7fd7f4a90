package kustomize

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/deployer/deployer/internal/manifest/aliases"
	"github.com/deployer/deployer/internal/sops"
	"github.com/deployer/deployer/pkg/resources"
)

// files is the disk as Kustomize sees it during one build: encrypted files are
// plain, and the root kustomization asks for each object's origin.
type files struct {
	filesys.FileSystem
	ctx       context.Context
	decrypter *sops.Decrypter

	// root is the path of the first kustomization that was read.
	root string
	// keepOrigins means that the kustomization itself asks for them.
	keepOrigins bool
	// withoutOrigins leaves the root kustomization as it is.
	withoutOrigins bool
	// generatorInputs are the paths that generators read, which need not be manifests.
	generatorInputs map[string]bool
	// forConfigMaps are those of them that a ConfigMap is made from.
	forConfigMaps map[string]bool
	// beyondSecrets means that a file was decrypted for anything but a secretGenerator.
	beyondSecrets bool
	// envFiles are those of them that a Secret is made from line by line.
	envFiles map[string]bool
	texts    map[string][]byte
	parsed   map[string][]*resources.Object
	last     string
	failure  error

	aliases aliases.Counter
	reads   map[string]int
}

func newFiles(ctx context.Context) *files {
	return &files{
		FileSystem: filesys.MakeFsOnDisk(), ctx: ctx, decrypter: &sops.Decrypter{}, envFiles: map[string]bool{}, forConfigMaps: map[string]bool{},
		generatorInputs: map[string]bool{}, texts: map[string][]byte{}, parsed: map[string][]*resources.Object{}, reads: map[string]int{},
	}
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// ReadFile implements filesys.FileSystem.
func (f *files) ReadFile(path string) ([]byte, error) {
	text, err := f.FileSystem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	decrypt := f.decrypter.Manifests
	if f.generatorInputs[path] {
		decrypt = f.decrypter.File
	}
	if err = f.withinLimits(path, text); err == nil {
		file := text
		text, err = decrypt(f.ctx, file)
		f.beyondSecrets = f.beyondSecrets || (!f.generatorInputs[path] || f.forConfigMaps[path]) && !bytes.Equal(text, file)
	}
	if err == nil && f.envFiles[path] {
		err = checkEnvFile(text)
	}
	if err != nil {
		f.failure = cmp.Or(f.failure, fmt.Errorf("%s: %w", shortPath(path), err))
		return nil, err
	}
	f.texts[path], f.last = text, path
	if isKustomization(path) {
		return f.readKustomization(path, text), nil
	}
	return text, nil
}

// maxInclusions stops kustomizations that each include the next several times. Kustomize itself finds only cycles.
const maxInclusions = 1000

func (f *files) withinLimits(path string, text []byte) error {
	if f.reads[path]++; f.reads[path] > maxInclusions && isKustomization(path) {
		return fmt.Errorf("it is included more than the limit of %d times", maxInclusions)
	}
	return f.aliases.Check(text)
}

// readKustomization leaves a faulty one as it is, for Kustomize to report.
func (f *files) readKustomization(path string, text []byte) []byte {
	var k types.Kustomization
	if k.Unmarshal(text) != nil || k.CheckEmpty() != nil {
		return text
	}
	for _, generator := range k.ConfigMapGenerator {
		f.noteInputs(filepath.Dir(path), generator.KvPairSources, true)
	}
	for _, generator := range k.SecretGenerator {
		f.noteInputs(filepath.Dir(path), generator.KvPairSources, false)
		f.checkSecretGenerator(path, generator.GeneratorArgs)
	}
	if f.root != "" {
		return text
	}
	f.root, f.keepOrigins = path, slices.Contains(k.BuildMetadata, types.OriginAnnotations)
	k.BuildMetadata = append(k.BuildMetadata, types.OriginAnnotations)
	if asking, err := yaml.Marshal(k); err == nil && !f.withoutOrigins {
		return asking
	}
	return text
}

func (f *files) noteInputs(dir string, sources types.KvPairSources, forConfigMap bool) {
	for _, source := range slices.Concat(sources.FileSources, sources.EnvSources, []string{sources.EnvSource}) {
		// A file may be given as KEY=PATH. Kustomize reads it by its real path.
		if path, err := filepath.EvalSymlinks(filepath.Join(dir, source[strings.Index(source, "=")+1:])); err == nil {
			f.generatorInputs[path], f.forConfigMaps[path] = true, f.forConfigMaps[path] || forConfigMap
		}
	}
}

// sourceOf returns where a built object was written, and takes Kustomize's note of that off it.
func (f *files) sourceOf(r *resource.Resource) (resources.Source, error) {
	origin, err := r.GetOrigin()
	if err == nil && !f.keepOrigins {
		err = r.SetOrigin(nil)
	}
	if origin == nil || origin.Repo != "" {
		return resources.Source{File: shortPath(f.root), Line: 1}, err
	}
	path := filepath.Join(filepath.Dir(f.root), cmp.Or(origin.Path, origin.ConfiguredIn))
	if _, done := f.parsed[path]; !done {
		// What Kustomize accepts is not held against the file.
		f.parsed[path], _ = resources.Parse(shortPath(path), f.texts[path])
	}
	source, longest := resources.Source{File: shortPath(path), Line: 1}, 0
	for _, o := range f.parsed[path] {
		if name := o.GetName(); o.GetKind() == r.GetKind() && len(name) > longest && strings.Contains(r.GetName(), name) {
			source, longest = o.Source, len(name)
		}
	}
	return source, err
}

// explain prefers the loader's account of a file that is no YAML. It has the
// file and the right line, and quotes no value.
func (f *files) explain(dir string, err error) error {
	if _, mistake := resources.Parse(shortPath(f.last), f.texts[f.last]); !f.generatorInputs[f.last] && errors.Is(mistake, resources.ErrInvalidYAML) {
		return mistake
	}
	return fmt.Errorf("building the kustomization %s: %w", dir, withoutQuotedInput(err))
}

// shortPath undoes Kustomize's making every path absolute.
func shortPath(path string) string {
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, path); err == nil && len(relative) < len(path) {
			return relative
		}
	}
	return path
}
