# yaml-language-server: $schema=../../docs/deployer.schema.json
apiVersion: deployer/v1
kind: Project
name: platform
defaults: {createNamespace: true, failAfter: 5m}
environments:
  staging:
    clusters: [{context: local}]
    vars: {domain: staging.example.com}
  production:
    varsFiles: [env/production.yaml]
    clusters:
      - {context: canary, wave: 1}
      - {context: europe, wave: 2, vars: {domain: example.eu}}
      - {context: america, wave: 2}
apps:
  # A chart that brings the kind Route.
  - name: gateway
    namespace: gateway
    chart: ./charts/gateway
    values: [values/gateway.yaml.gotmpl]
  # An overlay that has a Route.
  - name: storefront
    namespace: storefront
    labels: {team: shop}
    needs: [gateway]
    kustomize: shop/${environment}
    yieldFields: [.spec.replicas]
  - name: policies
    namespace: storefront
    labels: {team: shop}
    needs: [storefront]
    files: [policies/]
