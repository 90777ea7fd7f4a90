# One service of a generated app.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
  labels: {app: NAME}
spec:
  replicas: 2
  selector:
    matchLabels: {app: NAME}
  template:
    metadata:
      labels: {app: NAME}
    spec:
      containers:
        - name: server
          image: registry.example.com/NAME:1.0.0
          ports: [{name: http, containerPort: 8080}]
          envFrom:
            - configMapRef: {name: NAME}
            - secretRef: {name: NAME}
          readinessProbe:
            httpGet: {path: /ready, port: http}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 128Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: NAME
  labels: {app: NAME}
spec:
  selector: {app: NAME}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: NAME
  labels: {app: NAME}
data:
  LOG_LEVEL: info
  PUBLIC_URL: https://NAME.example.com
---
apiVersion: v1
kind: Secret
metadata:
  name: NAME
  labels: {app: NAME}
data:
  TOKEN: bm90LWEtcmVhbC10b2tlbg==
