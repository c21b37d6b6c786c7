{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "launchgate.metadata" (list . .Values.dashboard.labels) | nindent 2 }}
data:
  launchgate.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
