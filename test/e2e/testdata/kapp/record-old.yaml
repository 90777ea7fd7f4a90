# The record of an old app: a suffixed name, no usedGKs, and changes found by the app's name.
apiVersion: v1
kind: ConfigMap
metadata:
  name: $APP.apps.k14s.io
  labels: {kapp.k14s.io/is-app: "", team: web}
data:
  spec: '{"labelKey":"kapp.k14s.io/app","labelValue":"$VALUE"}'
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: $APP-change-x7k2p
  labels: {kapp.k14s.io/is-app-change: "", kapp.k14s.io/app-change-app: $APP}
data:
  spec: '{"startedAt":"2021-03-01T10:00:00Z","finishedAt":"2021-03-01T10:00:05Z","successful":true,"description":"by kapp"}'
