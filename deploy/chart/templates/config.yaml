{{- $config := deepCopy .Values.config }}
{{- if include "nightdesk.stateless" . }}
{{- /* Requests still come for a moment after a pod is told to stop. */}}
{{- $config = merge $config (dict "health" (dict "drainDelay" "5s")) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "nightdesk.metadata" . | nindent 2 }}
data:
  nightdesk.yaml: {{ toYaml $config | quote }}
