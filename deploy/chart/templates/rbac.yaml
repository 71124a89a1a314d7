apiVersion: v1
kind: ServiceAccount
metadata: {{- include "nightdesk.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccountAnnotations }}
automountServiceAccountToken: false
{{- /* Releases in two namespaces may watch the same third one. */}}
{{- $role := printf "%s-from-%s" (include "nightdesk.name" .) .Release.Namespace }}
{{- range $namespace, $may := .Values.rbac }}
{{- $patched := concat (default list $may.rollback) (default list $may.restart) | uniq }}
{{- $scaled := default list $may.scale }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $role }}
  namespace: {{ quote $namespace }}
  labels: {{- include "nightdesk.labels" $ | nindent 4 }}
rules:
  - { apiGroups: [apps], resources: [replicasets], verbs: [list] }
  - { apiGroups: [""], resources: [events], verbs: [list] }
  {{- /* A rule with no resourceNames would cover every Deployment. */}}
  {{- with concat $patched $scaled | uniq }}
  - { apiGroups: [apps], resources: [deployments], verbs: [get], resourceNames: {{ toJson . }} }
  {{- end }}
  {{- with $patched }}
  - { apiGroups: [apps], resources: [deployments], verbs: [patch], resourceNames: {{ toJson . }} }
  {{- end }}
  {{- with $scaled }}
  - { apiGroups: [apps], resources: [deployments/scale], verbs: [patch], resourceNames: {{ toJson . }} }
  - { apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list] }
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $role }}
  namespace: {{ quote $namespace }}
  labels: {{- include "nightdesk.labels" $ | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $role }} }
subjects:
  - { kind: ServiceAccount, name: {{ include "nightdesk.name" $ }}, namespace: {{ quote $.Release.Namespace }} }
{{- end }}
