package origin

import (
	"cmp"
	"os"
	"strings"
)

// CIRun returns the address of the CI run that this process is part of, if any.
func CIRun() string {
	var address string
	switch env := os.Getenv; {
	case env("GITHUB_RUN_ID") != "":
		address = cmp.Or(env("GITHUB_SERVER_URL"), "https://github.com") + "/" + env("GITHUB_REPOSITORY") + "/actions/runs/" + env("GITHUB_RUN_ID")
	case env("BUILD_BUILDID") != "" && env("SYSTEM_COLLECTIONURI") != "":
		// Azure Pipelines names the run in the query.
		return WithoutCredentials(env("SYSTEM_COLLECTIONURI")) + env("SYSTEM_TEAMPROJECTID") + "/_build/results?buildId=" + env("BUILD_BUILDID")
	default:
		address = cmp.Or(env("CI_JOB_URL"), env("CI_PIPELINE_URL"), env("BUILDKITE_BUILD_URL"), env("CIRCLE_BUILD_URL"), env("BUILD_URL"))
	}
	return WithoutCredentials(address)
}

// ciCommit returns the commit that the CI run has checked out, if any.
func ciCommit() string {
	env := os.Getenv
	return cmp.Or(env("GITHUB_SHA"), env("CI_COMMIT_SHA"), env("BUILD_SOURCEVERSION"), env("BUILDKITE_COMMIT"), env("CIRCLE_SHA1"), env("GIT_COMMIT"))
}

// WithoutCredentials drops the user, the password and the query of a URL, or of
// git's user@host:path. It does not parse, since git takes passwords that no URL may hold.
func WithoutCredentials(address string) string {
	scheme, rest, found := strings.Cut(address, "://")
	if scheme += "://"; !found {
		scheme, rest = "", address
	}
	rest = rest[strings.LastIndex(rest, "@")+1:]
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	return scheme + rest
}
