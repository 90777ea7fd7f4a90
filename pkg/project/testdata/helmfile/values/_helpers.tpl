{{- define "greeting" }}hello {{ .Release.Name }}{{ end -}}
