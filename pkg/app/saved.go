package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	planKind    = "deployer-plan"
	planFormat  = 1
	maxPlanSize = 1 << 30
)

// planFile holds all that a plan was made from, and a fingerprint of each of
// its changes. Applying it means planning again and finding the same.
type planFile struct {
	Kind   string `json:"kind"`
	Format int    `json:"format"`

	Cluster     clusterID      `json:"cluster"`
	App         Ref            `json:"app"`
	Mode        diff.Mode      `json:"mode"`
	Time        time.Time      `json:"time"`
	Options     PlanOptions    `json:"options"`
	Drift       bool           `json:"drift,omitempty"`
	Description string         `json:"description,omitempty"`
	ShowsEdits  bool           `json:"showsEdits,omitempty"`
	Commit      history.Commit `json:"commit,omitzero"`

	// Lookups are what the chart was told of other apps' objects.
	Lookups []lookupAnswer `json:"lookups,omitempty"`
	// HandedOver are the objects that another app takes.
	HandedOver []resources.Key `json:"handedOver,omitempty"`
	// InUse are the objects that are not pruned because the app still needs them.
	InUse []resources.Key `json:"inUse,omitempty"`

	Objects []savedObject             `json:"objects"`
	Changes map[string]approvedChange `json:"changes"`
	// Release is set for a chart.
	Release      *chartstate.Release `json:"release,omitempty"`
	SecretValues []redact.Value      `json:"secretValues,omitempty"`
	Review       *savedReview        `json:"review,omitempty"`
}

type savedObject struct {
	Source  resources.Source `json:"source,omitzero"`
	Content map[string]any   `json:"content"`
}

// clusterID is the uid of kube-system, or the address where that may not be read.
type clusterID struct {
	Server string `json:"server"`
	UID    string `json:"uid,omitempty"`
}

func (a *App) clusterID(ctx context.Context) (clusterID, error) {
	id := clusterID{Server: a.client.Host()}
	system, err := a.client.Get(ctx, cluster.Ref{Kind: cluster.Namespaces, Name: "kube-system"})
	if system != nil {
		id.UID = string(system.GetUID())
	}
	if cluster.IsDenied(err) {
		return id, nil
	}
	return id, err
}

func (id clusterID) same(other clusterID) bool {
	if id.UID != "" && other.UID != "" {
		return id.UID == other.UID
	}
	return id.Server == other.Server
}

// Save writes the plan of a deploy or rollback, with the input's Secrets in the clear. It refuses one that [Plan.NeedsEncryption].
func (p *Plan) Save(ctx context.Context, w io.Writer) error {
	if p.NeedsEncryption() {
		return ErrNeedsEncryption
	}
	return p.SaveWithSecrets(ctx, w)
}

// SaveWithSecrets is Save for a writer that encrypts, and so takes any plan.
func (p *Plan) SaveWithSecrets(ctx context.Context, w io.Writer) error {
	if p.purpose != toDeploy {
		return errors.New("only the plan of a deploy can be saved")
	}
	id, err := p.app.clusterID(ctx)
	if err != nil {
		return err
	}
	r := p.request
	file := planFile{
		Kind: planKind, Format: planFormat, Cluster: id, App: p.App, Mode: p.Mode, Time: r.now,
		Options: r.PlanOptions, Drift: r.drift, Description: r.description, HandedOver: r.handedOver, Lookups: p.lookups(), InUse: p.deployment.inUse.kept, Changes: approve(p.steps, true).changes, Release: p.deployment.set.Release,
		SecretValues: p.deployment.set.Secrets, ShowsEdits: r.showsEdits, Commit: p.Commit, Review: p.review(),
	}
	for _, o := range p.deployment.set.withDocuments() {
		file.Objects = append(file.Objects, savedObject{o.Source, o.Object})
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(file)
}

// SavedPlan is a plan that was read back.
type SavedPlan struct {
	App  Ref
	file planFile
}

// LoadPlan reads what Save wrote.
func LoadPlan(r io.Reader) (*SavedPlan, error) {
	raw, err := io.ReadAll(io.LimitReader(r, maxPlanSize))
	if err != nil {
		return nil, err
	}
	var file planFile
	// The decoder's error could quote a Secret.
	damaged := utiljson.Unmarshal(raw, &file) != nil
	switch {
	case file.Kind == planKind && file.Format > planFormat:
		return nil, fmt.Errorf("the plan has format %d, which needs a newer deployer", file.Format)
	case damaged || file.Kind != planKind || file.Format != planFormat || slices.ContainsFunc(file.Objects, func(o savedObject) bool { return o.Content == nil }):
		return nil, errors.New("this is not a plan that deployer saved, or it is damaged")
	}
	return &SavedPlan{App: file.App, file: file}, nil
}

// Resume makes a saved plan again. It fails, naming what has moved, unless the
// result is exactly what was saved. Of the options only ShowSecrets, NoWait, IgnoreForecast and
// After count, since they change no write.
func (a *App) Resume(ctx context.Context, saved *SavedPlan, options PlanOptions) (*Plan, error) {
	file := saved.file
	if file.App != a.ref {
		return nil, fmt.Errorf("the plan is for app '%s' (namespace: %s)", file.App.Name, file.App.StateNamespace)
	}
	id, err := a.clusterID(ctx)
	if err != nil {
		return nil, err
	}
	if !id.same(file.Cluster) {
		return nil, fmt.Errorf("the plan was made for another cluster, at %s", file.Cluster.Server)
	}
	r, err := newRequest(file.Options.withPreflightsOf(options), file.Time)
	if err != nil {
		return nil, err
	}
	r.drift, r.description, r.ShowSecrets, r.NoWait = file.Drift, file.Description, options.ShowSecrets, r.NoWait || options.NoWait
	r.handedOver, r.After, r.showsEdits, r.commit = file.HandedOver, options.After, file.ShowsEdits, file.Commit
	r.startsClientSide, r.IgnoreForecast = file.Mode != diff.SSA, r.IgnoreForecast || options.IgnoreForecast
	r.keptInUse, r.exact = &file.InUse, true
	if file.Description != "" {
		r.action = hooks.Rollback
	}
	objects := make([]*resources.Object, len(file.Objects))
	for i, o := range file.Objects {
		objects[i] = resources.New(o.Content).Clone()
		objects[i].Source = o.Source
	}
	plan, err := a.planFrom(ctx, r, a.fromStored(r, objects, file.Release, file.SecretValues))
	if err != nil {
		return nil, fmt.Errorf("the plan no longer holds: %w", err)
	}
	if err := (approval{file.Changes, true}).check(plan.steps); err != nil {
		return nil, err
	}
	if plan.Mode != file.Mode {
		return nil, fmt.Errorf("the plan is stale: it was made in %s mode, and the app is now in %s mode", file.Mode, plan.Mode)
	}
	plan.input.lookups = file.Lookups
	return plan, nil
}

// ErrNeedsEncryption is why [Plan.Save] refuses a plan that only [Plan.SaveWithSecrets] writes.
var ErrNeedsEncryption = errors.New("the plan holds values that were decrypted, generated by a chart or looked up in a Secret")

// NeedsEncryption reports whether the saved plan would hold a decrypted, generated or looked-up value.
// Such a value is in no file that the user has left unencrypted, so the plan must not be one either.
func (p *Plan) NeedsEncryption() bool {
	if p.deployment == nil {
		return false
	}
	set := p.deployment.set
	if len(set.Secrets) > 0 || set.Release == nil {
		return len(set.Secrets) > 0
	}
	for _, call := range set.Release.Calls {
		if !call.InName {
			return true
		}
	}
	hasValues := func(o *resources.Object) bool { return len(redact.SecretData(o)) > 0 }
	for _, lookup := range set.Release.Lookups {
		if hasValues(objectOf(lookup.Answer)) {
			return true
		}
	}
	// Helm does not record which values it generated.
	return set.Release.Imported && slices.ContainsFunc(set.objects, hasValues)
}
