# yaml-language-server: $schema=../../docs/deployer.schema.json
apiVersion: deployer/v1
kind: Project
name: platform
environments:
  staging:
    clusters: [{context: local}]
    vars: {domain: staging.example.com}
  production:
    vars: {domain: example.com}
    clusters:
      - {context: canary, wave: 1}
      - {context: europe, wave: 2, vars: {domain: example.eu}}
      - {context: america, wave: 2}
apps:
  # A chart that brings the kind Route.
  - name: gateway
    namespace: gateway
    createNamespace: true
    chart: ./charts/gateway
    values: ["values/${environment}.yaml"]
    set: {domain: "${domain}"}
  # An overlay that has a Route.
  - name: storefront
    namespace: storefront
    createNamespace: true
    needs: [gateway]
    kustomize: shop/${environment}
    yieldFields: [.spec.replicas]
  - name: policies
    namespace: storefront
    needs: [storefront]
    files: [policies/]
