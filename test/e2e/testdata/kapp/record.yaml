# The record of an app that kapp made. Its usedGKs lack Role, as they do after kapp's --patch.
apiVersion: v1
kind: ConfigMap
metadata:
  name: $APP
  labels: {kapp.k14s.io/is-app: "", team: web}
  annotations: {kapp.k14s.io/app-changes-use-app-label: ""}
data:
  spec: >-
    {"labelKey":"kapp.k14s.io/app","labelValue":"$VALUE","lastChangeName":"$APP-change-x7k2p",
    "lastChange":{"startedAt":"2024-03-01T10:00:00Z","finishedAt":"2024-03-01T10:00:05Z","successful":true,
    "description":"update: Op: 6 create, 0 delete, 0 update, 0 noop, 0 exists / Wait to: 6 reconcile, 0 delete, 0 noop",
    "namespaces":["$NS"]},
    "usedGVs":[{"Group":"","Version":"v1"},{"Group":"apps","Version":"v1"}],
    "usedGKs":[{"Group":"","Kind":"ConfigMap"},{"Group":"","Kind":"Secret"},{"Group":"","Kind":"Service"},
    {"Group":"apps","Kind":"Deployment"},{"Group":"apps","Kind":"StatefulSet"}]}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: $APP-change-x7k2p
  labels: {kapp.k14s.io/is-app-change: "", kapp.k14s.io/app-change-app: $APP, kapp.k14s.io/app-change-app-label: "$VALUE"}
data:
  spec: '{"startedAt":"2024-03-01T10:00:00Z","finishedAt":"2024-03-01T10:00:05Z","successful":true,"description":"by kapp"}'
