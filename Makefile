VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
export CGO_ENABLED ?= 0

.PHONY: build test lint apidiff demo bench dist docs

# Builds bin/deployer.
build:
	go build -ldflags '-X github.com/deployer/deployer/internal/cli.version=$(VERSION)' -o bin/deployer ./cmd/deployer

# Runs every test, on a local cluster unless DEPLOYER_TEST_KUBECONFIG names one. RACE=1 adds the race detector.
test: build
	DEPLOYER_TEST_BINARY=$(CURDIR)/bin/deployer hack/test

# Each checkout has its own cache: a shared one reports findings under the paths of other checkouts.
lint:
	GOLANGCI_LINT_CACHE=$(CURDIR)/bin/lint-cache hack/tools.sh golangci-lint run ./...

# Compares what pkg/ exports with the newest release.
apidiff:
	hack/apidiff

# Walks an example app through its life on a throwaway cluster.
demo: build
	hack/cluster run hack/demo

# Measures deployer beside kubectl, Helm and helmfile. `make bench BENCH=-help` lists the options.
bench: build
	bash -c 'source hack/tools.sh && need kubectl helm helmfile sops && exec go run ./hack/bench "$$@"' bench $(BENCH)

# Builds the release archives and their checksums in dist/.
dist:
	VERSION=$(VERSION) hack/tools.sh goreleaser release --snapshot --clean

# Regenerates the command reference.
docs:
	go run ./hack/gendocs
