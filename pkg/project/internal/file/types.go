// Package file reads deployer.yaml: its keys, its variables and its mistakes.
package file

import "go.yaml.in/yaml/v3"

// The tags of these types are all that the decoder and the JSON Schema know:
// key is the name in the file, and doc is what an editor shows for it. short marks a first key
// whose value may be written in place of the map.

// Project is the whole file.
type Project struct {
	APIVersion   Text                   `key:"apiVersion" required:"true" enum:"deployer/v1" doc:"The version of this file's format."`
	Kind         Text                   `key:"kind" required:"true" enum:"Project" doc:"The kind of this file."`
	Name         Text                   `key:"name" required:"true" doc:"The project's name, which marks the apps that it has deployed."`
	Include      []Text                 `key:"include" doc:"Files that hold more apps, such as teams/*/apps.yaml. Paths in each are relative to it."`
	Defaults     Defaults               `key:"defaults" doc:"Keys for every app that lacks them. labels and set merge with the app's."`
	Vars         Vars                   `key:"vars" doc:"Values for ${name}, in all environments."`
	Environments map[string]Environment `key:"environments" required:"true" doc:"The environments, by the name that -e takes."`
	Apps         []App                  `key:"apps" required:"unless include" doc:"The apps. One that leaves this list is deleted by the next deploy."`
}

// Included is a file that the project includes.
type Included struct {
	Apps []App `key:"apps" required:"true" doc:"More apps of the project."`
}

// Environment is a set of clusters that run the same apps.
type Environment struct {
	Position
	Clusters  []Cluster  `key:"clusters" required:"true" doc:"The clusters that run the environment's apps."`
	Instance  Text       `key:"instance" doc:"A text such as ${branch}. Each of its values is an environment of its own."`
	VarsFiles []VarsFile `key:"varsFiles" doc:"Files of variables: plain, encrypted with SOPS, or *.gotmpl. Later ones win, and vars win over them."`
	Vars      Vars       `key:"vars" doc:"Values for ${name}, on all of the environment's clusters. They win over the project's."`
}

// Cluster is one cluster of an environment.
type Cluster struct {
	Position
	Context   Text       `key:"context" required:"true" doc:"The cluster's context in the kubeconfig."`
	ID        Text       `key:"id" doc:"The UID of the cluster's kube-system Namespace. A context that points elsewhere is refused."`
	Wave      *int       `key:"wave" doc:"Clusters of one wave go together, once all lower waves are ready. The default is 1."`
	VarsFiles []VarsFile `key:"varsFiles" doc:"Files of variables, which win over the environment's."`
	Vars      Vars       `key:"vars" doc:"Values for ${name}, which win over the environment's."`
}

// App is one app, as it runs on each cluster.
type App struct {
	Position
	Name            Text            `key:"name" required:"true" doc:"The app's name, which is also its chart's release name unless releaseName is set."`
	Todo            []Text          `key:"todo" doc:"What is left to do. The app cannot be deployed while this lists anything."`
	VarsFiles       []VarsFile      `key:"varsFiles" doc:"Files of variables for this app alone, which win over the cluster's."`
	Enabled         *bool           `key:"enabled" doc:"With false, the app is as if it had left the file: a deploy deletes it."`
	Labels          map[string]Text `key:"labels" doc:"Labels by which -l chooses apps. They go on no object."`
	Namespace       Text            `key:"namespace" doc:"The namespace of the app, and of its objects that name none. The default is default."`
	AppNamespace    Text            `key:"appNamespace" doc:"The namespace of the app's record and history, if it is another."`
	CreateNamespace bool            `key:"createNamespace" doc:"Create the namespace if it is missing. It does not become the app's."`
	Environments    []Text          `key:"environments" doc:"The only environments that run the app. The default is all."`
	Needs           []Text          `key:"needs" doc:"The apps that must be ready on the same cluster first."`

	Chart       Text             `key:"chart" doc:"A chart: a folder, a .tgz, a URL, oci://..., REPO/NAME, or a name in repo."`
	ReleaseName Text             `key:"releaseName" doc:"The name that the chart sees as .Release.Name."`
	Repo        Text             `key:"repo" doc:"The URL of the chart's repository."`
	Version     Text             `key:"version" doc:"The chart's version, or a range."`
	PlainHTTP   bool             `key:"plainHTTP" doc:"Reach the chart's registry without TLS."`
	Verify      bool             `key:"verify" doc:"Refuse a chart that no key in the keyring has signed."`
	Keyring     Text             `key:"keyring" doc:"The file with the public keys for verify. The default is GnuPG's."`
	SkipCRDs    bool             `key:"skipCRDs" doc:"Leave out the chart's crds folders."`
	Values      []Values         `key:"values" doc:"Values files, which may be encrypted with SOPS or *.gotmpl templates, and inline values. Later ones win."`
	Set         map[string]Value `key:"set" doc:"Values by their path, such as image.tag. They win over the files."`
	Kustomize   Text             `key:"kustomize" doc:"A folder with a kustomization."`
	Files       []Text           `key:"files" doc:"Files, folders and URLs with manifests or Config."`
	Patches     []Patch          `key:"patches" doc:"Patches in Kustomize's syntax, for the objects of any source."`

	SkipSchemaValidation bool `key:"skipSchemaValidation" doc:"Do not check the values against the chart's schema."`

	Mode              Text     `key:"mode" enum:"ssa last-applied rebase" doc:"How changes are compared and written. The default is the app's own, and ssa for a new one."`
	FieldManager      Text     `key:"fieldManager" doc:"The name under which fields are owned."`
	ForceFields       []Text   `key:"forceFields" doc:"Paths of fields to take from other managers."`
	YieldFields       []Text   `key:"yieldFields" doc:"Paths of fields to leave to other managers, such as .spec.replicas."`
	ReplaceImmutable  bool     `key:"replaceImmutable" doc:"Delete and create an object whose immutable field changes."`
	NoHooks           bool     `key:"noHooks" doc:"Run none of the chart's hooks."`
	Wait              *bool    `key:"wait" doc:"With false, the app counts as ready once it is written."`
	WaitTimeout       Duration `key:"waitTimeout" doc:"Give up when no change has finished for this long. The default is 15m."`
	FailAfter         Duration `key:"failAfter" doc:"Give up once a pod cannot be made, placed or started for this long."`
	LockTimeout       Duration `key:"lockTimeout" doc:"Wait this long for another deploy of the app. The default is 30s."`
	HistoryMax        *int     `key:"historyMax" doc:"How many revisions to keep. The default is 10."`
	RollbackOnFailure bool     `key:"rollbackOnFailure" doc:"After a failure, go back to the app's last successful revision."`
}

// VarsFile is an entry of varsFiles. A string stands for its path.
type VarsFile struct {
	Path     Text `key:"path" short:"true" required:"true" doc:"The file."`
	Optional bool `key:"optional" doc:"Go on without the file if it does not exist."`
}

// Values is an entry of an app's values. A string stands for its path.
type Values struct {
	Position
	Path     Text   `key:"path" short:"true" doc:"A values file."`
	Optional bool   `key:"optional" doc:"Go on without the file if it does not exist."`
	Inline   Inline `key:"inline" doc:"Values as a file would have them, in place of path."`
}

// Patch is an entry of a kustomization's patches.
type Patch struct {
	Position
	Path    Text         `key:"path" doc:"A file with a strategic merge patch or a JSON patch."`
	Patch   YAML         `key:"patch" doc:"The patch itself, as text."`
	Target  *Target      `key:"target" doc:"The objects to patch. The default is the one that the patch names."`
	Options PatchOptions `key:"options" doc:"What the patch may change."`
}

// Target selects the objects of a patch.
type Target struct {
	Group              Text `key:"group" doc:"The API group, as a regular expression."`
	Version            Text `key:"version" doc:"The API version, as a regular expression."`
	Kind               Text `key:"kind" doc:"The kind, as a regular expression."`
	Name               Text `key:"name" doc:"The name, as a regular expression."`
	Namespace          Text `key:"namespace" doc:"The namespace, as a regular expression."`
	LabelSelector      Text `key:"labelSelector" doc:"A selector for labels."`
	AnnotationSelector Text `key:"annotationSelector" doc:"A selector for annotations."`
}

// PatchOptions are Kustomize's.
type PatchOptions struct {
	AllowNameChange bool `key:"allowNameChange" doc:"Let the patch rename the object."`
	AllowKindChange bool `key:"allowKindChange" doc:"Let the patch change the object's kind."`
}

// Position is where a map starts in the file.
type Position struct {
	Line int
	node *yaml.Node
}

func (p *Position) place(line int, node *yaml.Node) { *p = Position{line, node} }
