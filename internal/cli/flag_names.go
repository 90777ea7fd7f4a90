package cli

import "github.com/deployer/deployer/pkg/option"

func init() { option.Spell(flagNames) }

// flagNames is how the command spells the options that the engine's messages name.
var flagNames = map[option.Name]string{
	option.Adopt:                  "--adopt",
	option.AdoptFrom:              "--adopt-from",
	option.AllowDataLoss:          "--dangerous-allow-data-loss",
	option.AllowEmpty:             "--dangerous-allow-empty-list-of-resources",
	option.AllowSecretChanges:     "--dangerous-allow-secret-changes",
	option.ClientSide:             "--ssa=false",
	option.CreateNamespace:        "--create-namespace",
	option.Delete:                 "delete -a",
	option.DiffAgainstLastApplied: "--diff-against-last-applied",
	option.Force:                  "--ssa-force",
	option.ForceFields:            "--ssa-force-field",
	option.HistoryMax:             "--history-max",
	option.Import:                 "deployer import -a",
	option.LockTimeout:            "--lock-timeout",
	option.MaxDeletes:             "--max-deletes",
	option.Message:                "--message",
	option.NoHooks:                "--no-hooks",
	option.Paths:                  "-f",
	option.ReplaceImmutable:       "--replace-immutable",
	option.RevertEdits:            "--revert-edits",
	option.ShowSecrets:            "--diff-mask=false",
	option.SSA:                    "--ssa",
	option.YieldFields:            "--ssa-yield-field",

	option.DiffFilter:               "--diff-filter",
	option.Filter:                   "--filter",
	option.FilterAge:                "--filter-age",
	option.FilterLabels:             "--filter-labels",
	option.IgnoreFailingAPIServices: "--dangerous-ignore-failing-api-services",
	option.OverrideOwnership:        "--dangerous-override-ownership-of-existing-resources",

	option.Chart:                "--chart",
	option.CertFile:             "--cert-file",
	option.KeyFile:              "--key-file",
	option.KubeVersion:          "--kube-version",
	option.Kustomization:        "-k",
	option.PlainHTTP:            "--plain-http",
	option.Regenerate:           "--regenerate",
	option.RegenerateKeys:       "--regenerate-key",
	option.Repo:                 "--repo",
	option.ReuseValues:          "--reuse-values",
	option.Set:                  "--set",
	option.SetFile:              "--set-file",
	option.SetJSON:              "--set-json",
	option.SetLiteral:           "--set-literal",
	option.SetString:            "--set-string",
	option.SkipSchemaValidation: "--skip-schema-validation",
	option.ValuesFiles:          "--values",
	option.Version:              "--version",

	option.Apps:       "-a",
	option.UpdateLock: "deployer lock --update",
	option.Contexts:   "--context",
	option.Labels:     "-l",
	option.Vars:       "--var",
}
