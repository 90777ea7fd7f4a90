# record.yaml cut down to the oldest form that kapp reads: a suffixed name, no usedGKs, and changes found by the app's name.
apiVersion: v1
data:
  spec: '{"labelKey":"kapp.k14s.io/app","labelValue":"$VALUE"}'
kind: ConfigMap
metadata:
  labels:
    kapp.k14s.io/is-app: ''
    team: web
  name: $APP.apps.k14s.io
  namespace: $NS
---
apiVersion: v1
data:
  spec: '{"startedAt":"2026-12-29T04:45:41.948120035Z","finishedAt":"2026-12-29T04:45:42.801492725Z","successful":true,"description":"update: Op: 1 create, 0 delete, 1 update, 0 noop, 0 exists / Wait to: 2 reconcile, 0 delete, 0 noop","namespaces":["$NS"]}'
kind: ConfigMap
metadata:
  generateName: $APP-change-
  labels:
    kapp.k14s.io/app-change-app: $APP
    kapp.k14s.io/is-app-change: ''
  name: $APP-change-x8k74
  namespace: $NS
