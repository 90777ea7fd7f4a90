# The Deployment's change rule waits for this group, so the Job completes first.
apiVersion: batch/v1
kind: Job
metadata:
  name: migration
  annotations:
    kapp.k14s.io/change-group: shop/migration
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migration
          image: busybox:1.37
          command: [echo, The database is up to date.]
