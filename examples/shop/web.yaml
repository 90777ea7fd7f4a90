apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    kapp.k14s.io/change-rule: upsert after upserting shop/migration
spec:
  replicas: 2
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: web
          image: nginx:1.27
          ports:
            - name: http
              containerPort: 80
          envFrom:
            - configMapRef:
                name: shop
            - secretRef:
                name: shop
          resources:
            requests:
              cpu: 0.1
              memory: 32Mi
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector:
    app: web
  ports:
    - name: http
      port: 80
      targetPort: http
