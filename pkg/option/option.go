// Package option names the options that errors, warnings and remarks give as the way on.
// A program reads them by their names in Go, and a command line has them spelt as its flags.
package option

import "cmp"

// Name is the field or method of the Go API that a message refers to.
type Name string

// The options of package app.
const (
	Adopt                  Name = "PlanOptions.Adopt"
	AdoptFrom              Name = "PlanOptions.AdoptFrom"
	AllowDataLoss          Name = "PlanOptions.AllowDataLoss"
	AllowEmpty             Name = "PlanOptions.AllowEmpty"
	AllowSecretChanges     Name = "PlanOptions.AllowSecretChanges"
	ClientSide             Name = "PlanOptions.SSA=false"
	CreateNamespace        Name = "PlanOptions.CreateNamespace"
	Delete                 Name = "App.PlanDelete"
	DiffAgainstLastApplied Name = "PlanOptions.DiffAgainstLastApplied"
	Export                 Name = "App.PlanExport"
	Force                  Name = "PlanOptions.Force"
	ForceFields            Name = "PlanOptions.ForceFields"
	HistoryMax             Name = "ApplyOptions.HistoryMax"
	IgnoreForecast         Name = "PlanOptions.IgnoreForecast"
	Import                 Name = "App.PlanImport"
	LockTimeout            Name = "ApplyOptions.LockTimeout"
	MaxDeletes             Name = "PlanOptions.MaxDeletes"
	Message                Name = "ApplyOptions.Message"
	NoHooks                Name = "PlanOptions.NoHooks"
	Orphan                 Name = "PlanOptions.Orphan"
	Paths                  Name = "Input.Paths"
	ReleaseName            Name = "PlanOptions.ReleaseName"
	ReplaceImmutable       Name = "PlanOptions.ReplaceImmutable"
	RevertEdits            Name = "PlanOptions.RevertEdits"
	ShowSecrets            Name = "PlanOptions.ShowSecrets"
	SSA                    Name = "PlanOptions.SSA"
	YieldFields            Name = "PlanOptions.YieldFields"
)

// The options of the sources.
const (
	Chart                Name = "chart.Source"
	CertFile             Name = "chart.Source.Fetch.CertFile"
	KeyFile              Name = "chart.Source.Fetch.KeyFile"
	KubeVersion          Name = "chart.Source.KubeVersion"
	Kustomization        Name = "kustomize.Source"
	PlainHTTP            Name = "chart.Source.Fetch.PlainHTTP"
	Regenerate           Name = "chart.Source.Regenerate"
	RegenerateKeys       Name = "chart.Source.RegenerateKeys"
	Repo                 Name = "chart.Source.Repo"
	ReuseValues          Name = "chart.Source.ReuseValues"
	Set                  Name = "chart.Values.Set"
	SetFile              Name = "chart.Values.SetFile"
	SetJSON              Name = "chart.Values.SetJSON"
	SetLiteral           Name = "chart.Values.SetLiteral"
	SetString            Name = "chart.Values.SetString"
	SkipSchemaValidation Name = "chart.Source.SkipSchemaValidation"
	ValuesFiles          Name = "chart.Values.Files"
	Version              Name = "chart.Source.Version"
)

// The options of package project.
const (
	Apps       Name = "project.Options.Apps"
	UpdateLock Name = "project.Options.UpdateLock"
	Contexts   Name = "project.Options.Contexts"
	SkipApps   Name = "project.Options.SkipApps"
	Labels     Name = "project.Options.Labels"
	Vars       Name = "project.Options.Vars"
)

// The options that only deployer's own command line sets.
const (
	DiffFilter               Name = "PlanOptions.Kapp.DiffFilter"
	Filter                   Name = "PlanOptions.Kapp.Filter.JSON"
	FilterAge                Name = "PlanOptions.Kapp.Filter.Age"
	FilterLabels             Name = "PlanOptions.Kapp.Filter.Labels"
	IgnoreFailingAPIServices Name = "PlanOptions.Kapp.IgnoreFailingAPIServices"
	OverrideOwnership        Name = "PlanOptions.Kapp.OverrideOwnership"
)

var spellings map[Name]string

// Spell sets how all later messages write the options, for a program whose users know them by other
// names. It holds for the whole process, since warnings and remarks are plain text by the time that
// they reach the program. Call it from an init function: it is not safe for concurrent use.
func Spell(names map[Name]string) { spellings = names }

// String returns the name as messages write it.
func (n Name) String() string { return cmp.Or(spellings[n], string(n)) }
