apiVersion: deployer/v1
kind: Project
name: platform
environments:
  test:
    varsFiles: [vars.yaml, vars.yaml.gotmpl]
    clusters: [{context: main}]
apps:
  - name: db
    namespace: data
    chart: ./chart
    version: 1.0.0
    labels: {tier: data}
    values: [values/plain.yaml, values/db.yaml.gotmpl, {inline: {nested: {inline: 1}}}]
