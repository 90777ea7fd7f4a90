# want.yaml is made by: REGION=north helmfile -e test write-values --skip-deps --output-file-template want.yaml
environments:
  test:
    values: [vars.yaml, vars.yaml.gotmpl]
---
releases:
  - name: db
    namespace: data
    chart: ./chart
    version: 1.0.0
    labels: {tier: data}
    values: [values/plain.yaml, values/db.yaml.gotmpl, {nested: {inline: 1}}]
