{{- range $name, $own := .Values.roles }}
{{- $role := mergeOverwrite (deepCopy $.Values.defaults) $own }}
{{- $deployment := printf "%s-%s" (include "sightline.name" $) $name }}
{{- if eq $role.autoscaling.mode "cpu" }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "sightline.metadata" (list $ $name) | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ $deployment }} }
  minReplicas: {{ max 1 $role.replicas }}
  maxReplicas: {{ $role.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource: { name: cpu, target: { type: Utilization, averageUtilization: {{ $role.autoscaling.cpuPercent }} } }
{{- else if eq $role.autoscaling.mode "keda" }}
{{- if not (and (eq $name "indexer") (include "sightline.bundled" $.Values.nats)) }}
{{- fail "autoscaling.mode keda needs the bundled NATS, and suits only the indexer, which has a work queue" }}
{{- end }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "sightline.metadata" (list $ $name) | nindent 2 }}
spec:
  scaleTargetRef: { name: {{ $deployment }} }
  minReplicaCount: {{ max 1 $role.replicas }}
  maxReplicaCount: {{ $role.autoscaling.maxReplicas }}
  triggers:
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: {{ include "sightline.name" $ }}-nats.{{ $.Release.Namespace }}:8222
        account: $G
        stream: SIGHTLINE_JOBS
        consumer: index
        lagThreshold: {{ $role.autoscaling.jobsPerReplica | quote }}
{{- end }}
{{- end }}
