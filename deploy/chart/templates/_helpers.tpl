{{- define "nightdesk.name" -}}
{{ contains "nightdesk" .Release.Name | ternary .Release.Name (printf "%s-nightdesk" .Release.Name) }}
{{- end }}

{{- define "nightdesk.labels" -}}
app.kubernetes.io/name: nightdesk
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "nightdesk.metadata" -}}
name: {{ include "nightdesk.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "nightdesk.labels" . | nindent 2 }}
{{- end }}

{{/* Not empty when the pods keep nothing themselves. */}}
{{- define "nightdesk.stateless" -}}
{{ if and .Values.engines.postgres (or .Values.engines.clickhouse (gt (int .Values.replicas) 1)) }}true{{ end }}
{{- end }}
