apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-from-the-gateway
spec:
  podSelector: {}
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: gateway}
