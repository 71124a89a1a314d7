# Required: an image that you built from the Dockerfile, with its tag or digest.
image: ""
imagePullSecrets: []

# Required: a Secret of yours, whose keys become environment variables. It must hold NIGHTDESK_TOKEN and
# NIGHTDESK_INGEST_TOKEN. The chart makes no Secret, so that none is kept in Helm's history.
secret: ""

# The contents of nightdesk.yaml. Write ${NAME} for a key of the Secret.
config: {}

engines:
  # State goes to the Secret's NIGHTDESK_DATABASE_URL.
  postgres: false
  # Telemetry goes to the Secret's NIGHTDESK_CLICKHOUSE_URL.
  clickhouse: false

# More than one needs PostgreSQL, and ClickHouse too if services send OTLP to Nightdesk.
replicas: 1

# For whatever no engine holds. It outlives `helm uninstall`.
volume:
  size: 20Gi
  storageClass: ""

# By namespace: Nightdesk may read its rollouts and warnings, and do each action to the Deployments named for it.
# With none, the pod gets no token.
#   shop: { rollback: [orders, payments], restart: [orders], scale: [orders] }
#   billing: {}
rbac: {}

# Such as those for a cloud's workload identity.
serviceAccountAnnotations: {}

resources:
  requests: { cpu: 500m, memory: 1Gi }
  limits: { memory: 2Gi }

nodeSelector: {}
tolerations: []
