package history

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// A blob is gzipped JSON, split over Secrets named NAME, NAME.1, NAME.2 and so
// on. gzip's checksum catches parts that do not belong together.
const (
	format     = "1"
	secretType = "deployer/state"
	dataKey    = "data"
	// partSize leaves room for metadata under a Secret's limit of 1 MiB.
	partSize = 900 << 10
	// maxSize bounds what a blob may unpack to.
	maxSize = 1 << 30

	formatAnnotation = "deployer/format"
	partsAnnotation  = "deployer/parts"
)

var errMissing = errors.New("is missing")

// compressors are reused, since each holds a megabyte and most blobs are far smaller.
var compressors = sync.Pool{New: func() any {
	zip, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // only a wrong level fails
	return zip
}}

func pack(content any) ([][]byte, error) {
	var packed bytes.Buffer
	zip := compressors.Get().(*gzip.Writer)
	defer compressors.Put(zip)
	zip.Reset(&packed)
	if err := json.NewEncoder(zip).Encode(content); err != nil {
		return nil, err
	}
	if err := zip.Close(); err != nil {
		return nil, err
	}
	return slices.Collect(slices.Chunk(packed.Bytes(), partSize)), nil
}

func unpack(packed []byte, into any) error {
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	raw, err := io.ReadAll(io.LimitReader(zip, maxSize))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if utiljson.Unmarshal(raw, into) != nil {
		// The decoder's error could quote a Secret.
		return fmt.Errorf("%w: its content is not what the format says", ErrDamaged)
	}
	return nil
}

func partName(name string, part int) string {
	if part == 0 {
		return name
	}
	return name + "." + strconv.Itoa(part)
}

// save stores a blob. replacing says that it probably exists already.
func (s *Store) save(ctx context.Context, name string, labels, annotations map[string]string, content any, replacing bool) error {
	parts, err := pack(content)
	if err != nil {
		return err
	}
	labels[appLabel] = s.key
	annotations = maps.Clone(annotations)
	annotations[formatAnnotation], annotations[partsAnnotation] = format, strconv.Itoa(len(parts))
	return cluster.First(cluster.Each(parts, func(i int, part []byte) error {
		secret := s.secret(partName(name, i))
		secret.SetLabels(labels)
		secret.SetAnnotations(annotations)
		secret.Object["data"] = map[string]any{dataKey: base64.StdEncoding.EncodeToString(part)}
		return s.put(ctx, secret, replacing)
	}))
}

func (s *Store) secret(name string) *resources.Object {
	secret := resources.New(map[string]any{"type": secretType})
	secret.SetGroupVersionKind(cluster.Secrets)
	secret.SetNamespace(s.namespace)
	secret.SetName(name)
	return secret
}

// put creates or overwrites a Secret. The app's lock keeps other writers away.
func (s *Store) put(ctx context.Context, secret *resources.Object, replacing bool) error {
	first, second := s.client.Create, s.client.Update
	if replacing {
		first, second = second, first
	}
	_, err := first(ctx, secret, s.write())
	if apierrors.IsAlreadyExists(err) || replacing && apierrors.IsNotFound(err) {
		_, err = second(ctx, secret, s.write())
	} else if cluster.IsOverQuota(err) {
		// A full quota refuses a create before the server looks whether the name is taken.
		if _, updateErr := s.client.Update(ctx, secret, s.write()); updateErr == nil {
			return nil
		}
	}
	if apierrors.IsAlreadyExists(err) {
		return nil // our own create, whose answer was lost
	}
	return err
}

// load reads a blob's first Secret and the bytes of all its parts.
func (s *Store) load(ctx context.Context, name string) (first *resources.Object, packed []byte, err error) {
	first, data, err := s.loadPart(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	count, err := partCount(first)
	if err != nil {
		return nil, nil, err
	}
	rest := make([][]byte, count-1)
	err = cluster.Each(rest, func(i int, _ []byte) (err error) {
		_, rest[i], err = s.loadPart(ctx, partName(name, i+1))
		return err
	})
	return first, append(data, bytes.Join(rest, nil)...), cluster.First(err)
}

func (s *Store) loadPart(ctx context.Context, name string) (*resources.Object, []byte, error) {
	secret, err := s.client.Get(ctx, cluster.RefTo(s.secret(name)))
	if err != nil {
		return nil, nil, err
	}
	if secret == nil {
		return nil, nil, fmt.Errorf("%w: Secret %s %w", ErrDamaged, name, errMissing)
	}
	data, err := base64.StdEncoding.DecodeString(manifest.String(secret.Object, "data", dataKey))
	return secret, data, err
}

func partCount(secret *resources.Object) (int, error) {
	version := manifest.Annotation(secret, formatAnnotation)
	if version != format && version != "" {
		return 0, fmt.Errorf("stored in format %q, which needs a newer deployer", version)
	}
	count, err := strconv.Atoi(manifest.Annotation(secret, partsAnnotation))
	if version == "" || err != nil || count < 1 || count > maxSize/partSize {
		return 0, fmt.Errorf("%w: Secret %s has lost its annotations", ErrDamaged, secret.GetName())
	}
	return count, nil
}
