changed:
  literal: '{{ .Values }}'
  nested:
    kept: 0
    replaced:
      - 1
      - 2
encoded:
  - |
    - c
  - |
    text
  - |
    null
entries:
  - app.conf
  - false
  - true
  - false
files:
  conf.d/app.conf: |
    name = db
get:
  - 2
  - default
  - data
  - null
  - null
  - 2Gi
  - north
  - unset
included: HELLO DB
literal: '{{ .Values }}'
nested:
  cpu: 2
  hosts:
    - c
  inline: 1
  kept: true
  large: 20261229
  memory: 2Gi
  nothing: null
  region: north
  replaced:
    - 3
  version: 1.1
  where: test
printed: 1.1 20261229 <no value> int own
references:
  - from-a-file
  - 5432
  - postgres://app:from-a-file@db
  - cGFzc3dvcmQ6IGZyb20tYS1maWxlCnBvcnQ6IDU0MzIK
  - FROM-A-FILE
  - a: from-a-file
release:
  Chart: ./chart
  ChartVersion: 1.0.0
  Labels:
    chart: chart
    name: db
    namespace: data
    tier: data
  Name: db
  Namespace: data
same: true
