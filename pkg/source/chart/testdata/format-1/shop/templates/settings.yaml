apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  password: {{ randAlphaNum 16 | quote }}
  day: {{ now | date "2006-01-02" | quote }}
  release: "{{ .Release.Revision }} {{ .Release.IsInstall }} {{ .Values.colour }}"
  found: "{{ not (empty (lookup "v1" "ConfigMap" .Release.Namespace "settings")) }}"
