// Package names lists the labels, annotations and document types that deployer
// reads or writes.
package names

// Labels that kapp and deployer both write.
const (
	AppLabel         = "kapp.k14s.io/app"
	AssociationLabel = "kapp.k14s.io/association"
	OrphanedLabel    = "kapp.k14s.io/orphaned"
	IsAppLabel       = "kapp.k14s.io/is-app"
	AppGroupLabel    = "kapp.k14s.io/app-group"
)

// Labels on the record of an app that a project has deployed.
const (
	ProjectLabel     = "deployer/project"
	EnvironmentLabel = "deployer/environment"
	InstanceLabel    = "deployer/instance"
)

// Annotations in which tools and controllers record what they did.
const (
	Identity           = "kapp.k14s.io/identity"
	Original           = "kapp.k14s.io/original"
	OriginalDiff       = "kapp.k14s.io/original-diff"
	OriginalDiffFull   = "kapp.k14s.io/original-diff-full"
	OriginalDiffMD5    = "kapp.k14s.io/original-diff-md5"
	KubectlLastApplied = "kubectl.kubernetes.io/last-applied-configuration"
	LastRenewed        = "kapp.k14s.io/last-renewed-time"
	RestartedAt        = "kubectl.kubernetes.io/restartedAt"
	// Revision numbers the rollouts of a Deployment, on it and on its ReplicaSets.
	Revision = "deployment.kubernetes.io/revision"
	// StateOf marks a Namespace that holds the state of the app it belongs to.
	StateOf = "deployer/state-of"
)

// Annotations with which a manifest steers deployer.
const (
	ForceFields      = "deployer/force-fields"
	YieldFields      = "deployer/yield-fields"
	CreateOnlyFields = "deployer/create-only-fields"
	Protect          = "deployer/protect"
)

// Annotations with which a manifest steers kapp, and so deployer.
const (
	CreateStrategy         = "kapp.k14s.io/create-strategy"
	UpdateStrategy         = "kapp.k14s.io/update-strategy"
	DeleteStrategy         = "kapp.k14s.io/delete-strategy"
	Versioned              = "kapp.k14s.io/versioned"
	VersionedKeepOriginal  = "kapp.k14s.io/versioned-keep-original"
	NumVersions            = "kapp.k14s.io/num-versions"
	VersionedExplicitRef   = "kapp.k14s.io/versioned-explicit-ref"
	Nonce                  = "kapp.k14s.io/nonce"
	RenewDuration          = "kapp.k14s.io/renew-duration"
	Exists                 = "kapp.k14s.io/exists"
	Noop                   = "kapp.k14s.io/noop"
	DisableWait            = "kapp.k14s.io/disable-wait"
	DisableAssociatedWait  = "kapp.k14s.io/disable-associated-resources-wait"
	MinimumReplicas        = "kapp.k14s.io/apps-v1-deployment-wait-minimum-replicas-available"
	DeployLogs             = "kapp.k14s.io/deploy-logs"
	DeployLogsContainers   = "kapp.k14s.io/deploy-logs-container-names"
	OwnedForDeletion       = "kapp.k14s.io/owned-for-deletion"
	DisableOriginal        = "kapp.k14s.io/disable-original"
	DisableOwnershipLabels = "kapp.k14s.io/disable-default-ownership-label-rules"
)

// The kind of a Config document, and its API versions: kapp's and deployer's.
const (
	ConfigKind        = "Config"
	KappConfigVersion = "kapp.k14s.io/v1alpha1"
	OwnConfigVersion  = "deployer/v1"
)

// IsConfig reports whether a document of this type is a Config, and so no object to deploy.
func IsConfig(apiVersion, kind string) bool {
	return kind == ConfigKind && (apiVersion == KappConfigVersion || apiVersion == OwnConfigVersion)
}

// Labels that tie a Job to its pods. The server fills them in.
var (
	JobUIDLabels  = []string{"controller-uid", "batch.kubernetes.io/controller-uid"}
	JobNameLabels = []string{"job-name", "batch.kubernetes.io/job-name"}
)

// DefaultManager is the field manager of an app that names none.
const DefaultManager = "deployer"

// RestartManager is the field manager of a restart. It differs from the app's, so that no later deploy
// removes what a restart sets.
const RestartManager = "deployer-restart"

// ReleasedManager owns the fields that deployer has given up, until another manager changes them.
const ReleasedManager = "deployer-released"

// LabelledApp starts the name of an app that is only a label selector.
const LabelledApp = "label:"
