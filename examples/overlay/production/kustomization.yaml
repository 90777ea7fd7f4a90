# deployer deploy -a greeter -k examples/overlay/production
resources:
  - ../base
replicas:
  - name: greeter
    count: 3
configMapGenerator:
  - name: greeter
    behavior: merge
    literals:
      - GREETING=Hello from production
