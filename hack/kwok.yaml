# How pods behave on the local cluster, where KWOK stands in for the kubelet.
# A Job's pod succeeds and any other becomes ready, unless the annotation
# fake-pod/state says otherwise:
#
#   ready       runs and is ready
#   unready     runs but never passes its readiness probe
#   succeeded   exits with 0
#   failed      exits with 1
#   image-pull  waits in ImagePullBackOff
#   crash-loop  waits in CrashLoopBackOff
#
# Changing the annotation moves a pod that has not exited to the new state. The
# condition FakePod remembers the state that a pod is in.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-takes-its-state
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Pending, Running]}
      - key: >-
          (.metadata.annotations["fake-pod/state"] // "default") as $wanted
          | any(.status.conditions[]?; .type == "FakePod" and .reason == $wanted) | tostring
        operator: In
        values: ["false"]
  next:
    statusTemplate: |
      {{ $now := Now | Quote }}
      {{ $state := "ready" }}
      {{ range .metadata.ownerReferences }}{{ if eq .kind "Job" }}{{ $state = "succeeded" }}{{ end }}{{ end }}
      {{ $wanted := "default" }}
      {{ with .metadata.annotations }}{{ with index . "fake-pod/state" }}{{ $wanted = . }}{{ $state = . }}{{ end }}{{ end }}
      {{ $ready := eq $state "ready" }}
      {{ if eq $state "succeeded" }}
      phase: Succeeded
      {{ else if eq $state "failed" }}
      phase: Failed
      {{ else if eq $state "image-pull" }}
      phase: Pending
      {{ else }}
      phase: Running
      {{ end }}
      startTime: {{ $now }}
      hostIP: 127.0.0.1
      podIP: {{ or .status.podIP (PodIPWith .spec.nodeName false .metadata.uid .metadata.name .metadata.namespace) | Quote }}
      conditions:
      - {type: FakePod, status: "True", reason: {{ $wanted | Quote }}}
      - {type: PodScheduled, status: "True", lastTransitionTime: {{ $now }}}
      - {type: Initialized, status: "True", lastTransitionTime: {{ $now }}}
      {{ range list "ContainersReady" "Ready" }}
      - type: {{ . }}
        lastTransitionTime: {{ $now }}
        {{ if $ready }}
        status: "True"
        reason: null
        {{ else }}
        status: "False"
        reason: {{ if eq $state "succeeded" }}PodCompleted{{ else }}ContainersNotReady{{ end }}
        {{ end }}
      {{ end }}
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        ready: {{ $ready }}
        restartCount: {{ if eq $state "crash-loop" }}3{{ else }}0{{ end }}
        {{ if eq $state "succeeded" }}
        state: {terminated: {exitCode: 0, reason: Completed, finishedAt: {{ $now }}}}
        {{ else if eq $state "failed" }}
        state: {terminated: {exitCode: 1, reason: Error, finishedAt: {{ $now }}}}
        {{ else if eq $state "image-pull" }}
        state: {waiting: {reason: ImagePullBackOff, message: {{ printf "Back-off pulling image %q" .image | Quote }}}}
        {{ else if eq $state "crash-loop" }}
        state: {waiting: {reason: CrashLoopBackOff, message: back-off 40s restarting failed container}}
        lastState: {terminated: {exitCode: 1, reason: Error, finishedAt: {{ $now }}}}
        {{ else }}
        state: {running: {startedAt: {{ $now }}}}
        {{ end }}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: deleted-pod-goes
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: Exists}
  next:
    delete: true
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: node-becomes-ready
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - {key: ".status.conditions[]?.type", operator: NotIn, values: [Ready]}
  next:
    statusTemplate: |
      conditions: [{type: Ready, status: "True", lastTransitionTime: {{ Now | Quote }}}]
      addresses: [{type: InternalIP, address: 127.0.0.1}]
