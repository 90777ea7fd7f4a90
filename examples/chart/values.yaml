replicaCount: 2
image:
  repository: nginx
  # Empty means the chart's appVersion.
  tag: ""
