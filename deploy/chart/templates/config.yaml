apiVersion: v1
kind: ConfigMap
metadata: {{- include "nightdesk.metadata" . | nindent 2 }}
data:
  nightdesk.yaml: {{ toYaml .Values.config | quote }}
