apiVersion: v1
kind: ConfigMap
metadata:
  name: summer-sale
data:
  DISCOUNT: 20%
