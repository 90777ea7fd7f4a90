apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
data:
  CURRENCY: EUR
  BANNER: Welcome to the shop
---
apiVersion: v1
kind: Secret
metadata:
  name: shop
stringData:
  PAYMENT_KEY: example-key-one
