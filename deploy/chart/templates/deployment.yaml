{{- $stateless := include "nightdesk.stateless" . }}
{{- if and (gt (int .Values.replicas) 1) (not $stateless) }}
{{- fail "More than one replica needs engines.postgres, or each would keep a state of its own." }}
{{- end }}
{{- $secret := required "Set `secret` to the name of a Secret with NIGHTDESK_TOKEN and NIGHTDESK_INGEST_TOKEN." .Values.secret }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "nightdesk.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  {{- if $stateless }}
  strategy: { type: RollingUpdate, rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } }
  {{- else }}
  # One process owns the volume.
  strategy: { type: Recreate }
  {{- end }}
  selector:
    matchLabels: {{- include "nightdesk.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "nightdesk.labels" . | nindent 8 }}
      annotations:
        # The configuration is read at start, so a change to it has to replace the pods.
        checksum/config: {{ toYaml .Values.config | sha256sum | quote }}
    spec:
      serviceAccountName: {{ include "nightdesk.name" . }}
      automountServiceAccountToken: {{ not (empty .Values.rbac) }}
      # The Service's own variables would start with NIGHTDESK_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "nightdesk.labels" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: nightdesk
          image: {{ required "Set `image` to one that you built from the Dockerfile." .Values.image | quote }}
          ports:
            - { name: http, containerPort: 4318 }
            - { name: grpc, containerPort: 4317 }
          envFrom:
            - secretRef: { name: {{ quote $secret }} }
          # Named one by one, so that the pod does not start if the Secret lacks one.
          env:
            {{- $needed := dict "NIGHTDESK_TOKEN" true "NIGHTDESK_INGEST_TOKEN" true "NIGHTDESK_DATABASE_URL" .Values.engines.postgres "NIGHTDESK_CLICKHOUSE_URL" .Values.engines.clickhouse }}
            {{- range $key, $on := $needed }}
            {{- if $on }}
            - name: {{ $key }}
              valueFrom:
                secretKeyRef: { name: {{ quote $secret }}, key: {{ $key }} }
            {{- end }}
            {{- end }}
          startupProbe:
            httpGet: { path: /health/live, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          # Every pod loses the telemetry store at once, and the guard, alerts and approvals work without it.
          readinessProbe:
            httpGet: { path: "/health?ignore=telemetry", port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /health/live, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/nightdesk, readOnly: true }
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          configMap: { name: {{ include "nightdesk.name" . }} }
        - name: data
          {{- if $stateless }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim: { claimName: {{ include "nightdesk.name" . }} }
          {{- end }}
        - name: tmp
          emptyDir: {}
