apiVersion: v1
kind: Service
metadata: {{- include "nightdesk.metadata" . | nindent 2 }}
spec:
  selector: {{- include "nightdesk.labels" . | nindent 4 }}
  ports:
    - { name: http, port: 4318, targetPort: http, appProtocol: http }
    - { name: grpc, port: 4317, targetPort: grpc, appProtocol: kubernetes.io/h2c }
