# The record that kapp stored with stored.yaml. Its usedGKs lack Role, because a --diff-filter held back that prune.
apiVersion: v1
data:
  spec: '{"labelKey":"kapp.k14s.io/app","labelValue":"$VALUE","lastChangeName":"$APP-change-x8k74","lastChange":{"startedAt":"2026-12-29T04:45:41.948120035Z","finishedAt":"2026-12-29T04:45:42.801492725Z","successful":true,"description":"update: Op: 1 create, 0 delete, 1 update, 0 noop, 0 exists / Wait to: 2 reconcile, 0 delete, 0 noop","namespaces":["$NS"]},"usedGVs":[{"Group":"apps","Version":"v1"},{"Group":"","Version":"v1"}],"usedGKs":[{"Group":"","Kind":"ConfigMap"},{"Group":"","Kind":"Secret"},{"Group":"","Kind":"Service"},{"Group":"apps","Kind":"Deployment"},{"Group":"apps","Kind":"StatefulSet"}]}'
kind: ConfigMap
metadata:
  annotations:
    kapp.k14s.io/app-changes-use-app-label: ''
  labels:
    kapp.k14s.io/is-app: ''
    team: web
  name: $APP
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
    kapp.k14s.io/app-change-app-label: '$VALUE'
    kapp.k14s.io/is-app-change: ''
  name: $APP-change-x8k74
  namespace: $NS
