# manifests.yaml as kapp prepares it, and a Role that has since left the input.
# $VALUE is the app's label, and $MD5(KEY) an association label. The test adds
# each object's identity and original annotations.
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings-ver-3
  namespace: $NS
  annotations: {kapp.k14s.io/versioned: ""}
  labels: {kapp.k14s.io/app: "$VALUE", kapp.k14s.io/association: $MD5($NS//ConfigMap/settings)}
data: {colour: blue}
---
apiVersion: v1
kind: Secret
metadata:
  name: login
  namespace: $NS
  labels: {kapp.k14s.io/app: "$VALUE", kapp.k14s.io/association: $MD5($NS//Secret/login)}
stringData: {password: hunter2, spare: unused}
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: $NS
  labels: {kapp.k14s.io/app: "$VALUE", kapp.k14s.io/association: $MD5($NS//Service/web)}
spec:
  selector: {app: web, kapp.k14s.io/app: "$VALUE"}
  ports: [{port: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: $NS
  labels: {tier: front, kapp.k14s.io/app: "$VALUE", kapp.k14s.io/association: $MD5($NS/apps/Deployment/web)}
spec:
  selector: {matchLabels: {app: web, kapp.k14s.io/app: "$VALUE"}}
  template:
    metadata:
      labels: {app: web, kapp.k14s.io/app: "$VALUE", kapp.k14s.io/association: $MD5($NS/apps/Deployment/web)}
    spec:
      containers:
        - name: web
          image: web:1
          envFrom: [{configMapRef: {name: settings-ver-3}}]
          resources: {requests: {cpu: "0.01"}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  namespace: $NS
  labels: {kapp.k14s.io/app: "$VALUE", kapp.k14s.io/association: $MD5($NS/apps/StatefulSet/db)}
spec:
  replicas: 0
  selector: {matchLabels: {app: db, kapp.k14s.io/app: "$VALUE"}}
  template:
    metadata:
      labels: {app: db, kapp.k14s.io/app: "$VALUE", kapp.k14s.io/association: $MD5($NS/apps/StatefulSet/db)}
    spec: {containers: [{name: db, image: "db:1"}]}
  volumeClaimTemplates:
    - metadata:
        name: data
        labels: {app: db, kapp.k14s.io/app: "$VALUE", kapp.k14s.io/association: $MD5($NS/apps/StatefulSet/db)}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: retired
  namespace: $NS
  labels: {kapp.k14s.io/app: "$VALUE", kapp.k14s.io/association: $MD5($NS/rbac.authorization.k8s.io/Role/retired)}
