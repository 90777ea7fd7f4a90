# yaml-language-server: $schema=deployer.schema.json
# TODO: not carried over: hooks
# TODO: not carried over: the release old, which has installed: false
apiVersion: deployer/v1
kind: Project
name: platform
environments:
  prod:
    clusters:
      - context: europe
  prod-other:
    clusters:
      - context: other
apps:
  # TODO: not carried over: password, username of the repository stable; 'helm repo add' and 'helm registry login' store them
  # TODO: not carried over: the template values/b.yaml.gotmpl; write it as a plain file
  # TODO: values/db-2.yaml holds embedded values, which helmfile may have decrypted; move any secret into a SOPS file before you commit it
  # TODO: not carried over: set f from the file values/a.yaml; put it into a values file
  - name: db
    namespace: data
    environments:
      - prod
    chart: postgresql
    repo: https://charts.example.com
    version: ~16.1
    values:
      - values/db.yaml
      - values/b.yaml
      - values/db-2.yaml
      - values/s.yaml
    set:
      a.b: 3
      l:
        - 1
        - 2
      s: "3"
    waitTimeout: 600s
    historyMax: 5
    rollbackOnFailure: true
  # TODO: the release names no namespace, so it went to its context's; check this one
  # TODO: not carried over: hooks
  - name: web
    namespace: default
    environments:
      - prod
    createNamespace: true
    needs:
      - db
    chart: charts/local
    patches:
      - patch: |
          apiVersion: v1
          data:
            a: b
          kind: ConfigMap
          metadata:
            name: a
      - patch: |
          - op: add
            path: /a
            value: 1
        target:
          kind: Deployment
          name: web
    waitTimeout: 30s
    historyMax: 5
    rollbackOnFailure: true
  # TODO: not carried over: it needs europe/data/db, which is no app of its cluster
  - name: cache
    namespace: data
    environments:
      - prod-other
    chart: oci://registry.example.com/charts/cache
    version: "1.10"
    set:
      motd: $${HOME}
    waitTimeout: 600s
    historyMax: 5
    rollbackOnFailure: true
