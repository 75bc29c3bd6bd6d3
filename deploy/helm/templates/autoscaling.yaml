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
{{- $here := printf "namespace=%q,service=~\"%s-.*\"" $.Release.Namespace (include "sightline.name" $) }}
{{- /* A job holds about 16 files. */}}
{{- $waiting := dict
  "indexer" (printf "max(sightline_index_queue_files{%s}) / 16" $here)
  "embedder" (printf "sum(sightline_rpc_in_flight{%s,rpc=~\".*/Embed\"})" $here) }}
{{- $onNats := and (eq $name "indexer") (include "sightline.bundled" $.Values.nats) }}
{{- if not (hasKey $waiting $name) }}
{{- fail "autoscaling.mode keda suits only the indexer and the embedder" }}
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
    {{- if $onNats }}
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: {{ include "sightline.name" $ }}-nats.{{ $.Release.Namespace }}:8222
        account: $G
        stream: SIGHTLINE_JOBS
        consumer: index
        lagThreshold: {{ $role.autoscaling.jobsPerReplica | quote }}
    {{- else }}
    - type: prometheus
      metadata:
        serverAddress: {{ required (printf "scaling the %s with KEDA needs keda.prometheusUrl" $name) $.Values.keda.prometheusUrl }}
        query: {{ get $waiting $name | quote }}
        threshold: {{ $role.autoscaling.jobsPerReplica | quote }}
    {{- end }}
{{- end }}
{{- end }}
