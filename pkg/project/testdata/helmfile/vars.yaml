base: &base {cpu: 1, memory: 2Gi}
db: {<<: *base, cpu: 2, version: 1.10, large: 20261229, nothing: null, hosts: [a, b]}
environment: own
