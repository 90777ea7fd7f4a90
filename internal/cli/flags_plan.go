package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/pkg/app"
)

// planFlags are the flags that control planning. Each command defines only the groups of them that it uses.
type planFlags struct {
	options app.PlanOptions
	kapp    kapp.Options
	// names lists the flags that are defined. --plan refuses them, since a saved plan already holds their values.
	names []string
}

// planGroup defines a group of related planning flags.
type planGroup func(*planFlags, *pflag.FlagSet)

func (s *session) newPlanFlags() *planFlags {
	return &planFlags{options: app.PlanOptions{Adopt: s.adopt, AllowDataLoss: s.allowDataLoss}, kapp: s.plan}
}

func (s *session) addPlanFlags(cmd *cobra.Command, groups ...planGroup) *planFlags {
	f, flags := s.newPlanFlags(), pflag.NewFlagSet("plan", pflag.ContinueOnError)
	for _, group := range groups {
		group(f, flags)
	}
	flags.VisitAll(func(flag *pflag.Flag) {
		f.names = append(f.names, flag.Name)
		cmd.Flags().AddFlag(flag)
		switch flag.Name {
		case "into-ns", "allow-ns", "filter-ns":
			complete(cmd, flag.Name, s.completeFromCluster(s.namespaceNames))
		case "adopt-from", "prev-app":
			complete(cmd, flag.Name, s.completeApps(new("")))
		}
	})
	return f
}

// deployGroups are the planning flags of a deploy.
var deployGroups = []planGroup{
	modeFlags, fieldFlags, inputFlags, adoptionFlags, guardFlags, forecastFlag, dataLossFlag, hooksFlag, filterFlags, diffFilterFlag, searchFlags, stepFlags("", false),
}

// planOptions checks the flags against each other, and adds what the environment says.
func (s *session) planOptions(f *planFlags) (app.PlanOptions, error) {
	options, kappOptions := f.options, f.kapp
	options.SSA, options.Kapp = s.ssa, &kappOptions
	kappOptions.SuffixedNames = strings.EqualFold(os.Getenv("KAPP_FQ_CONFIGMAP_NAMES"), "true")
	if options.Force {
		if (s.flags.Changed("ssa") || s.flags.Changed("ssa-enabled")) && !*s.ssa {
			return options, errors.New("--ssa-force implies --ssa, and cannot be used with --ssa=false")
		}
		options.SSA = new(true)
	}
	if options.SSA != nil && *options.SSA && options.DiffAgainstLastApplied != nil {
		return options, errors.New("--ssa and --diff-against-last-applied cannot be used together, " +
			"since server-side apply always compares with the live object\nDEPLOYER_SSA=true and --ssa-force also mean --ssa.")
	}
	return options, nil
}

func modeFlags(f *planFlags, flags *pflag.FlagSet) {
	optionalBool(flags, &f.options.DiffAgainstLastApplied, "diff-against-last-applied", true,
		"Compare with the last applied manifest; false compares with the live object (rebase mode)")
}

func fieldFlags(f *planFlags, flags *pflag.FlagSet) {
	o := &f.options
	flags.StringVar(&o.FieldManager, "ssa-field-manager", "", "Own fields under this `name` (default: the app's, at first \"deployer\")")
	flags.BoolVar(&o.Force, "ssa-force", false, "Take every conflicting field from its manager; implies --ssa")
	flags.StringArrayVar(&o.ForceFields, "ssa-force-field", nil, "Take the field at this `path` from its manager (repeatable)")
	flags.StringArrayVar(&o.YieldFields, "ssa-yield-field", nil, "Leave the field at this `path` to any other manager (repeatable)")
	flags.BoolVar(&o.RevertEdits, "revert-edits", false, "Remove the fields that people added by hand, and take back those they changed")
	flags.BoolVar(&o.ReplaceImmutable, "replace-immutable", false, "Delete and recreate an object whose immutable field changes")
	flags.BoolVar(&o.DryRunAll, "dry-run-all", false, "Render the chart again, and ask the server even about objects that seem unchanged")
}

func inputFlags(f *planFlags, flags *pflag.FlagSet) {
	k := &f.kapp
	flags.BoolVarP(&k.Patch, "patch", "p", false, "Add and update objects, but delete none")
	flags.StringVar(&k.IntoNamespace, "into-ns", "", "Put every namespaced object into this `namespace`")
	pairsFlag(flags, &k.MapNamespaces, "map-ns", "Move objects between namespaces, as `FROM=TO` (repeatable)")
	pairsFlag(flags, &k.RecordLabels, "labels", "Label the app's record with `KEY=VALUE` (repeatable)")
	optionalBool(flags, &k.ScopeLabels, "default-label-scoping-rules", k.ScopeByDefault,
		"Add the app's label to selectors and pod templates; fixed when the app is created")
}

func adoptionFlags(f *planFlags, flags *pflag.FlagSet) {
	flags.BoolVar(&f.options.Adopt, "adopt", f.options.Adopt, "Take over objects that exist and belong to no app")
	flags.StringSliceVar(&f.options.AdoptFrom, "adopt-from", nil, "Take over objects that belong to this `app` (repeatable)")
	flags.BoolVar(&f.options.AllowSecretChanges, "dangerous-allow-secret-changes", false, "Allow changing the values of a Secret while taking it over")
	flags.BoolVar(&f.kapp.OverrideOwnership, "dangerous-override-ownership-of-existing-resources", false, "Take over objects of any other app")
	negatedBool(flags, &f.kapp.SkipExistingCheck, "existing-non-labeled-resources-check", "Look for input objects that exist without the app's label")
	flags.Int("existing-non-labeled-resources-check-concurrency", 100, noEffect)
}

func guardFlags(f *planFlags, flags *pflag.FlagSet) {
	allow := &f.kapp.Allow
	flags.BoolVar(&f.options.AllowEmpty, "dangerous-allow-empty-list-of-resources", false, "Let input without objects prune the whole app")
	optionalCount(flags, &f.options.MaxDeletes, "max-deletes", "", "Refuse to prune more objects than this (default: no limit)")
	flags.BoolVar(&allow.Check, "allow-check", false, "Refuse objects outside the app's namespace and the allowed ones")
	flags.StringSliceVar(&allow.Namespaces, "allow-ns", nil, "Allow this `namespace` under --allow-check (repeatable)")
	flags.BoolVar(&allow.AllNamespaces, "allow-all-ns", false, "Allow every namespace under --allow-check, unless --allow-ns is given")
	flags.BoolVar(&allow.Cluster, "allow-cluster", false, "Allow cluster-scoped objects under --allow-check")
}

func forecastFlag(f *planFlags, flags *pflag.FlagSet) {
	flags.BoolVar(&f.options.IgnoreForecast, "ignore-forecast", false, "Go on although the plan is certain that pods will not start")
}

func dataLossFlag(f *planFlags, flags *pflag.FlagSet) {
	flags.BoolVar(&f.options.AllowDataLoss, "dangerous-allow-data-loss", f.options.AllowDataLoss,
		"Allow deleting a Namespace, CRD or volume with all that it holds")
}

func hooksFlag(f *planFlags, flags *pflag.FlagSet) {
	flags.BoolVar(&f.options.NoHooks, "no-hooks", false, "Leave out Helm's hooks")
}

func filterFlags(plan *planFlags, flags *pflag.FlagSet) {
	f := &plan.kapp.Filter
	flags.StringSliceVar(&f.Kinds, "filter-kind", nil, "Only objects of this `kind`; % or * at either end matches any text")
	flags.StringSliceVar(&f.Namespaces, "filter-ns", nil, "Only objects in this `namespace`; takes wildcards")
	flags.StringSliceVar(&f.Names, "filter-name", nil, "Only objects with this `name`; takes wildcards")
	flags.StringSliceVar(&f.KindNames, "filter-kind-name", nil, "Only this `Kind/name`")
	flags.StringSliceVar(&f.KindNamespaces, "filter-kind-ns", nil, "Only this `Kind/namespace`")
	flags.StringSliceVar(&f.KindNsNames, "filter-kind-ns-name", nil, "Only this `Kind/namespace/name`")
	flags.StringSliceVar(&f.Labels, "filter-labels", nil, "Only objects that match this label `selector`")
	flags.StringVar(&f.Age, "filter-age", "", "Only objects of this `age`: 5m- is younger, 500h+ older")
	flags.StringVar(&f.JSON, "filter", "", "Only objects that match this `JSON` filter; overrides the other filter flags")
}

func diffFilterFlag(f *planFlags, flags *pflag.FlagSet) {
	flags.StringVar(&f.kapp.DiffFilter, "diff-filter", "", "Only changes that match this `JSON` filter")
}

func searchFlags(f *planFlags, flags *pflag.FlagSet) {
	k := &f.kapp
	flags.BoolVar(&k.IgnoreFailingAPIServices, "dangerous-ignore-failing-api-services", false, "Tolerate a failing API group even if the app uses it")
	flags.BoolVar(&k.KnownNamespacesOnly, "dangerous-scope-to-fallback-allowed-namespaces", false, "Look only in -n and the app's known namespaces")
	flags.BoolVar(&k.SearchAllKinds, "dangerous-disable-gk-scoping", false, "Look for the app's objects among all kinds, not only the recorded ones")
}

// stepFlags are those of kapp's apply flags that shape a plan's steps.
func stepFlags(prefix string, deleting bool) planGroup {
	return func(f *planFlags, flags *pflag.FlagSet) {
		k := &f.kapp
		waitFlag(prefix)(f, flags)
		flags.BoolVar(&k.WaitIgnored, prefix+"wait-ignored", deleting, "Also wait for objects that controllers made to go")
		flags.BoolVar(&k.ApplyIgnored, prefix+"apply-ignored", false, "Also delete objects that controllers made")
		flags.StringVar(&k.DefaultUpdateStrategy, prefix+"apply-default-update-strategy", "",
			"The `strategy` for objects without the annotation: fallback-on-replace, always-replace or skip")
	}
}

func waitFlag(prefix string) planGroup {
	return func(f *planFlags, flags *pflag.FlagSet) {
		negatedBool(flags, &f.options.NoWait, prefix+"wait", "Wait until each object is ready or gone")
	}
}

func createNamespaceFlag(f *planFlags, flags *pflag.FlagSet) {
	flags.BoolVar(&f.options.CreateNamespace, "create-namespace", false, "Create the app's namespace if it is missing; it does not become the app's")
}

func releaseNameFlag(f *planFlags, flags *pflag.FlagSet) {
	flags.StringVar(&f.options.ReleaseName, "release-name", "", "The `name` of the chart's release; the app remembers it (default: the app's first name)")
}

func prevAppFlag(f *planFlags, flags *pflag.FlagSet) {
	flags.StringVar(&f.kapp.PrevApp, "prev-app", "", "The app's former `name`, which stands in if the app does not exist")
}
