package history

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// What List returns is in the Secrets' metadata, so that it need not download their data.
const (
	revisionLabel         = "deployer/revision"
	timeAnnotation        = "deployer/time"
	userAnnotation        = "deployer/user"
	modeAnnotation        = "deployer/mode"
	resultAnnotation      = "deployer/result"
	descriptionAnnotation = "deployer/description"
	chartAnnotation       = "deployer/chart"
	originAnnotation      = "deployer/origin"
)

// content is a revision's blob.
type content struct {
	Objects      []map[string]any `json:"objects"`
	Partial      bool             `json:"partial,omitempty"`
	YieldFields  []string         `json:"yieldFields,omitempty"`
	PlannedAt    time.Time        `json:"plannedAt"`
	Release      json.RawMessage  `json:"release,omitempty"`
	SecretValues []SecretValue    `json:"secretValues,omitempty"`
}

func (s *Store) revisionName(number int) string { return s.name("v" + strconv.Itoa(number)) }

// Add stores a revision. record is a backup of the app record, which [Store.Record] returns; it
// may be empty.
func (s *Store) Add(ctx context.Context, r Revision, record string) error {
	blob := content{Partial: r.Partial, YieldFields: r.YieldFields, PlannedAt: r.PlannedAt, Release: r.Release, SecretValues: r.SecretValues}
	for _, o := range r.Objects {
		blob.Objects = append(blob.Objects, o.Object)
	}
	origin, err := json.Marshal(r.Origin)
	if err != nil {
		return err
	}
	return s.save(ctx, s.revisionName(r.Number), map[string]string{revisionLabel: strconv.Itoa(r.Number)}, map[string]string{
		timeAnnotation: r.Time.UTC().Format(time.RFC3339Nano), userAnnotation: r.User, modeAnnotation: string(r.Mode),
		resultAnnotation: string(r.Result), descriptionAnnotation: r.Description, recordAnnotation: record, chartAnnotation: r.Chart,
		originAnnotation: string(origin),
	}, blob, false)
}

// SetResult says how a revision's deploy ended.
func (s *Store) SetResult(ctx context.Context, number int, result Result) error {
	patch := map[string]any{"metadata": map[string]any{"annotations": map[string]any{resultAnnotation: result}}}
	_, err := s.client.Merge(ctx, cluster.RefTo(s.secret(s.revisionName(number))), patch, s.write())
	return err
}

// Get returns a whole revision.
func (s *Store) Get(ctx context.Context, number int) (Revision, error) {
	first, packed, err := s.load(ctx, s.revisionName(number))
	var r Revision
	if err == nil {
		r, err = decodeRevision(first, packed)
	}
	if err != nil {
		return Revision{}, fmt.Errorf("revision %d: %w", number, err)
	}
	return r, nil
}

func decodeRevision(first *resources.Object, packed []byte) (Revision, error) {
	var blob content
	if err := unpack(packed, &blob); err != nil {
		return Revision{}, err
	}
	r := describe(first)
	r.Partial, r.YieldFields, r.PlannedAt, r.Release = blob.Partial, blob.YieldFields, blob.PlannedAt, blob.Release
	r.SecretValues = blob.SecretValues
	for _, content := range blob.Objects {
		o := resources.New(content)
		if o.GetKind() == "" {
			return Revision{}, fmt.Errorf("%w: it holds something that is no manifest", ErrDamaged)
		}
		r.Objects = append(r.Objects, o)
	}
	return r, nil
}

// List returns the revisions without their objects, oldest first.
func (s *Store) List(ctx context.Context) ([]Revision, error) {
	parts, _, err := s.Secrets(ctx)
	return describeAll(parts), err
}

func describeAll(parts map[int][]*resources.Object) (revisions []Revision) {
	for _, number := range slices.Sorted(maps.Keys(parts)) {
		// Names sort with the first part first, and only that one has the result.
		first := parts[number][0]
		r := describe(first)
		r.Damaged = strconv.Itoa(len(parts[number])) != manifest.Annotation(first, partsAnnotation)
		revisions = append(revisions, r)
	}
	return revisions
}

// revisionNumber is 0 for a Secret that is no part of a revision.
func revisionNumber(secret *resources.Object) int {
	number, _ := strconv.Atoi(manifest.Label(secret, revisionLabel))
	return number
}

func describe(secret *resources.Object) Revision {
	annotation := func(key string) string { return manifest.Annotation(secret, key) }
	at, _ := time.Parse(time.RFC3339, annotation(timeAnnotation))
	var origin Origin
	_ = json.Unmarshal([]byte(annotation(originAnnotation)), &origin) // A revision may have none.
	return Revision{
		Origin: origin, Number: revisionNumber(secret), Time: at, User: annotation(userAnnotation), Mode: diff.Mode(annotation(modeAnnotation)),
		Result: Result(annotation(resultAnnotation)), Description: annotation(descriptionAnnotation), Chart: annotation(chartAnnotation),
	}
}
