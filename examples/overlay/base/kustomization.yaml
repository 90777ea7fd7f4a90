resources:
  - web.yaml
# The ConfigMap's name gets a hash of its data, so a change restarts the pods that use it.
configMapGenerator:
  - name: greeter
    literals:
      - GREETING=Hello
