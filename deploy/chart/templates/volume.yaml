{{- if not (include "nightdesk.stateless" .) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "nightdesk.metadata" . | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: { storage: {{ quote .Values.volume.size }} }
{{- end }}
