---
#  Source: /src/platform/helmfile.yaml.gotmpl

filepath: helmfile.yaml.gotmpl
helmBinary: helm
kustomizeBinary: kustomize
environments:
  prod:
    values:
      - domain: example.com
        web:
          enabled: true
    kubeContext: europe
helmDefaults:
  verify: false
  enableDNS: false
  devel: false
  wait: true
  waitRetries: 0
  waitForJobs: false
  timeout: 600
  recreatePods: false
  force: false
  atomic: true
  forceConflicts: false
  historyMax: 5
  createNamespace: false
  skipDeps: false
  skipRefresh: false
  reuseValues: false
repositories:
  - name: stable
    url: https://charts.example.com
    username: me
    password: hunter2
  - name: reg
    url: registry.example.com/charts
    oci: true
commonLabels:
  team: x
releases:
  - chart: stable/postgresql
    version: ~16.1
    name: db
    namespace: data
    labels:
      chart: postgresql
      name: db
      namespace: data
      team: x
      tier: db
    values:
      - values/db.yaml
      - values/b.yaml.gotmpl
      - inline:
          x: example.com
    secrets:
      - values/s.yaml
    set:
      - name: a.b
        value: "3"
      - name: l
        values:
          - "1"
          - "2"
      - name: f
        file: values/a.yaml
    setString:
      - name: s
        value: "3"
  - chart: ./charts/local
    wait: false
    timeout: 30
    condition: web.enabled
    createNamespace: true
    needs:
      - data/db
    hooks:
      - name: ""
        events:
          - presync
        command: echo
        args: []
        showlogs: false
    name: web
    labels:
      chart: local
      name: web
      namespace: ""
      team: x
    jsonPatches:
      - patch:
          - op: add
            path: /a
            value: 1
        target:
          kind: Deployment
          name: web
    strategicMergePatches:
      - apiVersion: v1
        data:
          a: b
        kind: ConfigMap
        metadata:
          name: a
  - chart: reg/old
    installed: false
    missingFileHandler: Warn
    name: old
    labels:
      chart: old
      name: old
      namespace: ""
      team: x
    kubeContext: other
  - chart: reg/cache
    version: "1.10"
    needs:
      - europe/data/db
    name: cache
    namespace: data
    labels:
      chart: cache
      name: cache
      namespace: data
      team: x
    setString:
      - name: motd
        value: ${HOME}
    kubeContext: other
hooks:
  - name: ""
    events:
      - prepare
    command: echo
    args:
      - hi
    showlogs: false
templates: {}
renderedvalues:
  domain: example.com
  web:
    enabled: true
