# What kapp (commit a89576c, after v0.60) stored on Kubernetes 1.34 for the third deploy of
# manifests.yaml, and a Role that has since left the input. Left out are the older versions
# of the ConfigMap and what differs between clusters: UIDs, times, addresses, managedFields, status.
# $NS, $APP and $VALUE stand for the namespace, the app and its label, $MD5(KEY) for an association label.
apiVersion: v1
data:
  colour: blue
kind: ConfigMap
metadata:
  annotations:
    kapp.k14s.io/identity: v1;$NS//ConfigMap/settings-ver-3;v1
    kapp.k14s.io/original: '{"apiVersion":"v1","data":{"colour":"blue"},"kind":"ConfigMap","metadata":{"annotations":{"kapp.k14s.io/versioned":""},"labels":{"kapp.k14s.io/app":"$VALUE","kapp.k14s.io/association":"$MD5($NS//ConfigMap/settings)"},"name":"settings-ver-3","namespace":"$NS"}}'
    kapp.k14s.io/original-diff-md5: 58e0494c51d30eb3494f7c9198986bb9
    kapp.k14s.io/versioned: ''
  labels:
    kapp.k14s.io/app: '$VALUE'
    kapp.k14s.io/association: $MD5($NS//ConfigMap/settings)
  name: settings-ver-3
  namespace: $NS
---
apiVersion: v1
data:
  password: aHVudGVyMg==
  spare: dW51c2Vk
kind: Secret
metadata:
  annotations:
    kapp.k14s.io/identity: v1;$NS//Secret/login;v1
    kapp.k14s.io/original: '{"apiVersion":"v1","kind":"Secret","metadata":{"labels":{"kapp.k14s.io/app":"$VALUE","kapp.k14s.io/association":"$MD5($NS//Secret/login)"},"name":"login","namespace":"$NS"},"stringData":{"password":"hunter2","spare":"unused"}}'
    kapp.k14s.io/original-diff-md5: d3967eb49c252971eded7d3560ddf076
  labels:
    kapp.k14s.io/app: '$VALUE'
    kapp.k14s.io/association: $MD5($NS//Secret/login)
  name: login
  namespace: $NS
type: Opaque
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    kapp.k14s.io/identity: v1;$NS//Service/web;v1
    kapp.k14s.io/original: '{"apiVersion":"v1","kind":"Service","metadata":{"labels":{"kapp.k14s.io/app":"$VALUE","kapp.k14s.io/association":"$MD5($NS//Service/web)"},"name":"web","namespace":"$NS"},"spec":{"ports":[{"port":80}],"selector":{"app":"web","kapp.k14s.io/app":"$VALUE"}}}'
    kapp.k14s.io/original-diff-md5: addaa00e12ece93f648d5a9de576e318
  labels:
    kapp.k14s.io/app: '$VALUE'
    kapp.k14s.io/association: $MD5($NS//Service/web)
  name: web
  namespace: $NS
spec:
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - port: 80
    protocol: TCP
    targetPort: 80
  selector:
    app: web
    kapp.k14s.io/app: '$VALUE'
  sessionAffinity: None
  type: ClusterIP
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    kapp.k14s.io/identity: v1;$NS/apps/Deployment/web;apps/v1
    kapp.k14s.io/original: '{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"labels":{"kapp.k14s.io/app":"$VALUE","kapp.k14s.io/association":"$MD5($NS/apps/Deployment/web)","tier":"front"},"name":"web","namespace":"$NS"},"spec":{"selector":{"matchLabels":{"app":"web","kapp.k14s.io/app":"$VALUE"}},"template":{"metadata":{"labels":{"app":"web","kapp.k14s.io/app":"$VALUE","kapp.k14s.io/association":"$MD5($NS/apps/Deployment/web)"}},"spec":{"containers":[{"envFrom":[{"configMapRef":{"name":"settings-ver-3"}}],"image":"web:1","name":"web","resources":{"requests":{"cpu":"0.01"}}}]}}}}'
    kapp.k14s.io/original-diff-md5: 02c537b8ddf7c8420cec3d00037785c8
  labels:
    kapp.k14s.io/app: '$VALUE'
    kapp.k14s.io/association: $MD5($NS/apps/Deployment/web)
    tier: front
  name: web
  namespace: $NS
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: web
      kapp.k14s.io/app: '$VALUE'
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app: web
        kapp.k14s.io/app: '$VALUE'
        kapp.k14s.io/association: $MD5($NS/apps/Deployment/web)
    spec:
      containers:
      - envFrom:
        - configMapRef:
            name: settings-ver-3
        image: web:1
        imagePullPolicy: IfNotPresent
        name: web
        resources:
          requests:
            cpu: 10m
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  annotations:
    kapp.k14s.io/identity: v1;$NS/apps/StatefulSet/db;apps/v1
    kapp.k14s.io/original: '{"apiVersion":"apps/v1","kind":"StatefulSet","metadata":{"labels":{"kapp.k14s.io/app":"$VALUE","kapp.k14s.io/association":"$MD5($NS/apps/StatefulSet/db)"},"name":"db","namespace":"$NS"},"spec":{"replicas":0,"selector":{"matchLabels":{"app":"db","kapp.k14s.io/app":"$VALUE"}},"template":{"metadata":{"labels":{"app":"db","kapp.k14s.io/app":"$VALUE","kapp.k14s.io/association":"$MD5($NS/apps/StatefulSet/db)"}},"spec":{"containers":[{"image":"db:1","name":"db"}]}},"volumeClaimTemplates":[{"metadata":{"labels":{"app":"db","kapp.k14s.io/app":"$VALUE","kapp.k14s.io/association":"$MD5($NS/apps/StatefulSet/db)"},"name":"data"},"spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}}}}]}}'
    kapp.k14s.io/original-diff-md5: 6324800bcc18a15f8b83b90d53073d55
  labels:
    kapp.k14s.io/app: '$VALUE'
    kapp.k14s.io/association: $MD5($NS/apps/StatefulSet/db)
  name: db
  namespace: $NS
spec:
  persistentVolumeClaimRetentionPolicy:
    whenDeleted: Retain
    whenScaled: Retain
  podManagementPolicy: OrderedReady
  replicas: 0
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: db
      kapp.k14s.io/app: '$VALUE'
  serviceName: ''
  template:
    metadata:
      labels:
        app: db
        kapp.k14s.io/app: '$VALUE'
        kapp.k14s.io/association: $MD5($NS/apps/StatefulSet/db)
    spec:
      containers:
      - image: db:1
        imagePullPolicy: IfNotPresent
        name: db
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
  updateStrategy:
    rollingUpdate:
      partition: 0
    type: RollingUpdate
  volumeClaimTemplates:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      labels:
        app: db
        kapp.k14s.io/app: '$VALUE'
        kapp.k14s.io/association: $MD5($NS/apps/StatefulSet/db)
      name: data
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 1Gi
      volumeMode: Filesystem
    status:
      phase: Pending
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  annotations:
    kapp.k14s.io/identity: v1;$NS/rbac.authorization.k8s.io/Role/retired;rbac.authorization.k8s.io/v1
    kapp.k14s.io/original: '{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"Role","metadata":{"labels":{"kapp.k14s.io/app":"$VALUE","kapp.k14s.io/association":"$MD5($NS/rbac.authorization.k8s.io/Role/retired)"},"name":"retired","namespace":"$NS"}}'
    kapp.k14s.io/original-diff-md5: da2ef8dab46f077e8195cb8ca72d212e
  labels:
    kapp.k14s.io/app: '$VALUE'
    kapp.k14s.io/association: $MD5($NS/rbac.authorization.k8s.io/Role/retired)
  name: retired
  namespace: $NS
rules: null
