version: "2"

run:
  tests: true
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - gocyclo
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    # The rows of the table in docs/architecture.md. Each rule denies one row to all the rows below it.
    depguard:
      rules:
        commands:
          files: [$all, "!$test", "!**/{cmd,hack,examples,test,testcluster,internal/cli}/**"]
          deny:
            - {pkg: github.com/deployer/deployer/internal/cli, desc: imports point down the table}
        ui:
          files: [$all, "!$test", "!**/{cmd,hack,examples,test,testcluster,internal/cli,internal/ui}/**"]
          deny:
            - {pkg: github.com/deployer/deployer/internal/ui, desc: imports point down the table}
        scaffold:
          files: [$all, "!$test", "!**/{cmd,hack,examples,test,testcluster,internal/cli,internal/ui,internal/scaffold}/**"]
          deny:
            - {pkg: github.com/deployer/deployer/internal/scaffold, desc: imports point down the table}
        project:
          files: [$all, "!$test", "!**/{cmd,hack,examples,test,testcluster,internal/cli,internal/ui,internal/scaffold,pkg/project}/**"]
          deny:
            - {pkg: github.com/deployer/deployer/pkg/project, desc: imports point down the table}
        renderers:
          files: [$all, "!$test", "!**/{cmd,hack,examples,test,testcluster,internal/cli,internal/ui,internal/scaffold,pkg/project,pkg/source/chart,pkg/source/kustomize}/**"]
          deny:
            - {pkg: github.com/deployer/deployer/pkg/source/chart, desc: imports point down the table}
            - {pkg: github.com/deployer/deployer/pkg/source/kustomize, desc: imports point down the table}
            - {pkg: helm.sh/, desc: a program that imports pkg/app must not link Helm}
            - {pkg: sigs.k8s.io/kustomize/, desc: a program that imports pkg/app must not link Kustomize}
        appset:
          files: [$all, "!$test", "!**/{cmd,hack,examples,test,testcluster,internal/cli,internal/ui,internal/scaffold,pkg/project,pkg/source/chart,pkg/source/kustomize,pkg/appset}/**"]
          deny:
            - {pkg: github.com/deployer/deployer/pkg/appset, desc: imports point down the table}
        app:
          files: [$all, "!$test", "!**/{cmd,hack,examples,test,testcluster,internal/cli,internal/ui,internal/scaffold,pkg/project,pkg/source/chart,pkg/source/kustomize,pkg/appset,pkg/app}/**"]
          deny:
            - {pkg: github.com/deployer/deployer/pkg/app, desc: imports point down the table}
        inspect:
          files: [$all, "!$test", "!**/{cmd,hack,examples,test,testcluster,internal/cli,internal/ui,internal/scaffold,pkg/project,pkg/source/chart,pkg/source/kustomize,pkg/appset,pkg/app,internal/inspect}/**"]
          deny:
            - {pkg: github.com/deployer/deployer/internal/inspect, desc: imports point down the table}
        guards:
          files: [$all, "!$test", "!**/{cmd,hack,examples,test,testcluster,internal/cli,internal/ui,internal/scaffold,pkg/project,pkg/source/chart,pkg/source/kustomize,pkg/appset,pkg/app,internal/inspect,internal/guard,internal/hooks,internal/kapp,internal/chartstate,pkg/source}/**"]
          deny:
            - {pkg: github.com/deployer/deployer/internal/guard, desc: imports point down the table}
            - {pkg: github.com/deployer/deployer/internal/hooks, desc: imports point down the table}
            - {pkg: github.com/deployer/deployer/internal/kapp, desc: imports point down the table}
            - {pkg: github.com/deployer/deployer/pkg/source, desc: imports point down the table}
            - {pkg: github.com/deployer/deployer/internal/chartstate, desc: imports point down the table}
        state:
          files: [$all, "!$test", "!**/{cmd,hack,examples,test,testcluster,internal/cli,internal/ui,internal/scaffold,pkg/project,pkg/source/chart,pkg/source/kustomize,pkg/appset,pkg/app,internal/inspect,internal/guard,internal/hooks,internal/kapp,internal/chartstate,pkg/source,pkg/history,internal/record,internal/helmstore}/**"]
          deny:
            - {pkg: github.com/deployer/deployer/pkg/history, desc: imports point down the table}
            - {pkg: github.com/deployer/deployer/internal/record, desc: imports point down the table}
            - {pkg: github.com/deployer/deployer/internal/helmstore, desc: imports point down the table}
        clusterapply:
          files: [$all, "!$test", "!**/{cmd,hack,examples,test,testcluster,internal/cli,internal/ui,internal/scaffold,pkg/project,pkg/source/chart,pkg/source/kustomize,pkg/appset,pkg/app,internal/inspect,internal/guard,internal/hooks,internal/kapp,internal/chartstate,pkg/source,pkg/history,internal/record,internal/helmstore,pkg/clusterapply}/**"]
          deny:
            - {pkg: github.com/deployer/deployer/pkg/clusterapply, desc: imports point down the table}
        diff:
          files: [$all, "!$test", "!**/{cmd,hack,examples,test,testcluster,internal/cli,internal/ui,internal/scaffold,pkg/project,pkg/source/chart,pkg/source/kustomize,pkg/appset,pkg/app,internal/inspect,internal/guard,internal/hooks,internal/kapp,internal/chartstate,pkg/source,pkg/history,internal/record,internal/helmstore,pkg/clusterapply,pkg/diff}/**"]
          deny:
            - {pkg: github.com/deployer/deployer/pkg/diff, desc: imports point down the table}
        rules:
          files: [$all, "!$test", "!**/{cmd,hack,examples,test,testcluster,internal/cli,internal/ui,internal/scaffold,pkg/project,pkg/source/chart,pkg/source/kustomize,pkg/appset,pkg/app,internal/inspect,internal/guard,internal/hooks,internal/kapp,internal/chartstate,pkg/source,pkg/history,internal/record,internal/helmstore,pkg/clusterapply,pkg/diff,internal/readiness,internal/config}/**"]
          deny:
            - {pkg: github.com/deployer/deployer/internal/readiness, desc: imports point down the table}
            - {pkg: github.com/deployer/deployer/internal/config, desc: imports point down the table}
        cluster:
          files: [$all, "!$test", "!**/{cmd,hack,examples,test,testcluster,internal/cli,internal/ui,internal/scaffold,pkg/project,pkg/source/chart,pkg/source/kustomize,pkg/appset,pkg/app,internal/inspect,internal/guard,internal/hooks,internal/kapp,internal/chartstate,pkg/source,pkg/history,internal/record,internal/helmstore,pkg/clusterapply,pkg/diff,internal/readiness,internal/config,pkg/connection,internal/cluster}/**"]
          deny:
            - {pkg: github.com/deployer/deployer/pkg/connection, desc: imports point down the table}
            - {pkg: github.com/deployer/deployer/internal/cluster, desc: imports point down the table}
    gocyclo:
      min-complexity: 20
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # ST1005 wants lower-case errors, but scripts match kapp's capitalised ones.
      checks: [all, -ST1005, -QF1008]
  exclusions:
    presets:
      - std-error-handling
    rules:
      - linters: [revive]
        text: "^error-strings"

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
