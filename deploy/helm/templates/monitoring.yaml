{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "sightline.name" . }}
  labels: {{ toJson .Values.serviceMonitor.labels }}
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: sightline, app.kubernetes.io/instance: {{ .Release.Name }} }
  endpoints: [{ port: http, path: /metrics }]
{{- end }}
