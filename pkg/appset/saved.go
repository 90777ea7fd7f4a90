package appset

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/refusal"
)

const (
	planKind    = "deployer-project-plan"
	planFormat  = 1
	maxPlanSize = 1 << 30
)

// ErrNotAProjectPlan is what LoadPlan returns for anything else, such as the plan of one app.
var ErrNotAProjectPlan = errors.New("this is not the plan of a project")

// planFile needs no project file to be applied.
type planFile struct {
	Kind        string         `json:"kind"`
	Format      int            `json:"format"`
	Project     string         `json:"project"`
	Environment string         `json:"environment"`
	Instance    string         `json:"instance,omitempty"`
	MaxDeletes  *int           `json:"maxDeletes,omitempty"`
	Clusters    []savedCluster `json:"clusters"`
}

type savedCluster struct {
	Context string `json:"context"`
	Server  string `json:"server"`
	// ID is the UID of kube-system, or the address where that may not be read.
	ID   string     `json:"id"`
	Wave int        `json:"wave"`
	Apps []savedApp `json:"apps"`
}

// savedApp has a plan or a removal.
type savedApp struct {
	App      app.Ref         `json:"app"`
	Needs    []string        `json:"needs,omitempty"`
	Settings Settings        `json:"settings,omitzero"`
	Plan     json.RawMessage `json:"plan,omitempty"`
	Removal  *savedRemoval   `json:"removal,omitempty"`
}

type savedRemoval struct {
	Options app.PlanOptions `json:"options"`
	// Deletes are the UIDs of the objects that go.
	Deletes []types.UID `json:"deletes"`
}

func deletesOf(plan *app.Plan) (uids []types.UID) {
	for _, step := range plan.Steps {
		if step.Op == diff.Delete && step.Strategy != diff.Orphan && !step.Hook {
			uids = append(uids, step.Live.GetUID())
		}
	}
	slices.Sort(uids)
	return uids
}

// NeedsEncryption reports whether that of any app does; see [app.Plan.NeedsEncryption].
func (p *Plan) NeedsEncryption() bool {
	return slices.ContainsFunc(p.Apps, func(a *AppPlan) bool { return !a.Removes && a.Plan.NeedsEncryption() })
}

// Save writes the plan of a deploy. It holds the apps' Secrets in the clear, and refuses one that [Plan.NeedsEncryption].
func (p *Plan) Save(ctx context.Context, w io.Writer) error {
	if p.NeedsEncryption() {
		return app.ErrNeedsEncryption
	}
	return p.SaveWithSecrets(ctx, w)
}

// SaveWithSecrets is Save for a writer that encrypts, and so takes any plan.
func (p *Plan) SaveWithSecrets(ctx context.Context, w io.Writer) error {
	if p.alone {
		return p.Alone().SaveWithSecrets(ctx, w)
	}
	if p.deletes || p.waits || len(p.TakesBack) > 0 {
		return errors.New("only the plan of a deploy can be saved")
	}
	if p.foreign != nil {
		return p.foreign // Resume could not find it again.
	}
	file := planFile{Kind: planKind, Format: planFormat, Project: p.Project, Environment: p.Environment, Instance: p.Instance, MaxDeletes: p.maxDeletes}
	for _, a := range p.Apps {
		saved := savedApp{App: a.App, Needs: a.needs, Settings: a.settings}
		if a.Removes {
			saved.Removal = &savedRemoval{a.options, deletesOf(a.Plan)}
		} else {
			var plan bytes.Buffer
			if err := a.Plan.SaveWithSecrets(ctx, &plan); err != nil {
				return err
			}
			saved.Plan = plan.Bytes()
		}
		i := slices.IndexFunc(file.Clusters, func(c savedCluster) bool { return c.Context == a.Context })
		if i < 0 {
			i, file.Clusters = len(file.Clusters), append(file.Clusters, savedCluster{Context: a.Context, Server: a.Server, ID: a.cluster.id, Wave: a.Wave})
		}
		file.Clusters[i].Apps = append(file.Clusters[i].Apps, saved)
	}
	return json.NewEncoder(w).Encode(file)
}

// SavedPlan is a plan that was read back.
type SavedPlan struct {
	Project, Environment, Instance string
	file                           planFile
}

// LoadPlan reads what Save wrote.
func LoadPlan(r io.Reader) (*SavedPlan, error) {
	raw, err := io.ReadAll(io.LimitReader(r, maxPlanSize))
	if err != nil {
		return nil, err
	}
	var file planFile
	// The decoder's error could quote a Secret.
	damaged := json.Unmarshal(raw, &file) != nil
	switch {
	case file.Kind != planKind:
		return nil, ErrNotAProjectPlan
	case file.Format > planFormat:
		return nil, fmt.Errorf("the plan has format %d, which needs a newer deployer", file.Format)
	case damaged || file.Format != planFormat:
		return nil, errors.New("the plan is damaged")
	}
	return &SavedPlan{file.Project, file.Environment, file.Instance, file}, nil
}

func (saved savedApp) on(c *Cluster) *AppPlan {
	a := newAppPlan(c, saved.App, saved.Needs)
	a.settings, a.Removes, a.Left = saved.Settings, saved.Removal != nil, saved.Removal != nil
	return a
}

// Reviewed returns the plan as it was shown, but for the objects of deleted apps. It asks no cluster, and cannot be applied.
func (s *SavedPlan) Reviewed() *Plan {
	plan := &Plan{Project: s.Project, Environment: s.Environment, Instance: s.Instance, Refusal: errors.New("a saved plan has to be resumed before it is applied")}
	for _, saved := range s.file.Clusters {
		c := &Cluster{Context: saved.Context, Wave: saved.Wave, id: saved.ID}
		for _, entry := range saved.Apps {
			a := entry.on(c)
			if one, err := app.LoadPlan(bytes.NewReader(entry.Plan)); err == nil {
				a.Plan = one.Reviewed()
			}
			a.Server, plan.Apps = saved.Server, append(plan.Apps, a)
		}
	}
	return plan
}

// Resume makes a saved plan again. It fails, naming what has moved, unless the
// result is exactly what was saved. The options count as for app.Resume, and warn may be nil.
func (s *SavedPlan) Resume(ctx context.Context, kubeconfig *Kubeconfig, options app.PlanOptions, warn func(string)) (*Plan, error) {
	clusters := lists.Map(s.file.Clusters, func(saved savedCluster) *Cluster { return &Cluster{Context: saved.Context, Wave: saved.Wave} })
	if err := kubeconfig.Open(clusters); err != nil {
		return nil, err
	}
	if err := identify(ctx, clusters); err != nil {
		return nil, err
	}
	plan, saved := &Plan{Project: s.Project, Environment: s.Environment, Instance: s.Instance, maxDeletes: s.file.MaxDeletes}, map[*AppPlan]savedApp{}
	for i, c := range clusters {
		if id := s.file.Clusters[i].ID; id != c.id && id != c.server() {
			return nil, fmt.Errorf("the plan was made for another cluster than the one that context %s now leads to, at %s", c.Context, c.server())
		}
		for _, entry := range s.file.Clusters[i].Apps {
			a := entry.on(c)
			plan.Apps, saved[a] = append(plan.Apps, a), entry
		}
	}
	err := planAll(ctx, plan.Apps, options, (&Set{Warn: warn}).warn, func(ctx context.Context, a *AppPlan, options app.PlanOptions) (*app.Plan, error) {
		return s.resumeApp(ctx, a, saved[a], options)
	})
	if err == nil {
		err = handOver(ctx, plan.Apps)
	}
	if err != nil {
		return nil, err
	}
	stale := make([]error, len(plan.Apps))
	for i, a := range plan.Apps {
		if a.Removes && !slices.Equal(deletesOf(a.Plan), saved[a].Removal.Deletes) {
			stale[i] = refusal.Errorf(refusal.Stale, "The plan is stale, because the app has other objects than those that were to be deleted.\nMake a new plan and review that.")
		}
	}
	if err := joinByApp(plan.Apps, stale); err != nil {
		return nil, err
	}
	return plan.complete(ctx)
}

func (s *SavedPlan) resumeApp(ctx context.Context, a *AppPlan, saved savedApp, options app.PlanOptions) (*app.Plan, error) {
	if saved.Removal != nil {
		stored := saved.Removal.Options
		stored.After, stored.ShowSecrets, stored.NoWait = options.After, options.ShowSecrets, stored.NoWait || options.NoWait
		return a.planDelete(ctx, &app.Membership{Project: s.Project, Environment: s.Environment, Instance: s.Instance}, stored)
	}
	plan, err := app.LoadPlan(bytes.NewReader(saved.Plan))
	if err != nil {
		return nil, err
	}
	return a.target.Resume(ctx, plan, options)
}
