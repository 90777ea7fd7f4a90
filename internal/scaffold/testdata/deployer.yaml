# yaml-language-server: $schema=deployer.schema.json
# TODO: not carried over: the release old, which no environment installs
apiVersion: deployer/v1
kind: Project
name: platform
environments:
  prod:
    clusters:
      - context: europe
        vars:
          perApp:
            cache:
              enabled: false
            db:
              enabled: true
            web:
              enabled: true
      - context: other
        wave: 2
        vars:
          perApp:
            cache:
              enabled: true
            db:
              enabled: false
            web:
              enabled: false
    varsFiles:
      - vars/prod.yaml
apps:
  # TODO: not carried over: password, username of the repository stable; 'helm repo add' and 'helm registry login' store them
  # TODO: values/db-2.yaml holds embedded values, which helmfile may have decrypted; move any secret into a SOPS file before you commit it
  - name: db
    todo:
      - 'not carried over: the helmfile''s hooks'
    namespace: data
    enabled: ${perApp.db.enabled}
    labels:
      team: x
      tier: db
    chart: postgresql
    repo: https://charts.example.com
    version: ~16.1
    values:
      - values/db.yaml
      - values/b.yaml.gotmpl
      - values/db-2.yaml
      - values/s.yaml
    set:
      a.b: 3
      f: ref+file://values/a.yaml
      l:
        - 1
        - 2
      s: "3"
    waitTimeout: 600s
    historyMax: 5
    rollbackOnFailure: true
  # TODO: the release names no namespace, so it went to its context's; check this one
  - name: web
    todo:
      - 'not carried over: hooks'
      - 'not carried over: the helmfile''s hooks'
    namespace: default
    enabled: ${perApp.web.enabled}
    labels:
      team: x
    needs: [db]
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
    createNamespace: true
    waitTimeout: 30s
    historyMax: 5
    rollbackOnFailure: true
  - name: cache
    todo:
      - 'not carried over: the helmfile''s hooks'
    namespace: data
    enabled: ${perApp.cache.enabled}
    labels:
      team: x
    chart: oci://registry.example.com/charts/cache
    version: "1.10"
    set:
      motd: $${HOME}
    waitTimeout: 600s
    historyMax: 5
    rollbackOnFailure: true
