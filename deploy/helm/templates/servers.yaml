{{- $servers := dict
  "nats" (dict "user" 1000 "ports" (list 4222 8222) "data" "/data" "scratch" list)
  "postgres" (dict "user" 70 "ports" (list 5432) "data" "/var/lib/postgresql/data" "scratch" (list "/var/run/postgresql" "/tmp"))
  "qdrant" (dict "user" 1000 "ports" (list 6334) "data" "/qdrant/storage" "scratch" (list "/qdrant/snapshots" "/tmp")) }}
{{- range $name, $server := $servers }}
{{- $values := get $.Values $name }}
{{- $self := list $ $name }}
{{- if include "sightline.bundled" $values }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "sightline.metadata" $self | nindent 2 }}
spec:
  serviceName: {{ include "sightline.name" $ }}-{{ $name }}
  selector:
    matchLabels:
      {{- include "sightline.labels" $self | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "sightline.labels" $self | nindent 8 }}
    spec:
      {{- include "sightline.podSecurity" $server.user | nindent 6 }}
      containers:
        - name: {{ $name }}
          image: {{ $values.image }}
          {{- if eq $name "nats" }}
          args: [-js, -sd, /data, -m, "8222", --user, sightline, --pass, $(NATS_PASSWORD)]
          env:
            {{- include "sightline.secretVariable" (list $ "NATS_PASSWORD" "nats-password") | nindent 12 }}
          readinessProbe: { httpGet: { path: /healthz, port: 8222 } }
          {{- else if eq $name "postgres" }}
          args: [-N, "300"]
          env:
            - { name: POSTGRES_USER, value: sightline }
            - { name: PGDATA, value: {{ $server.data }}/pgdata }
            {{- include "sightline.secretVariable" (list $ "POSTGRES_PASSWORD" "postgres-password") | nindent 12 }}
          readinessProbe: { exec: { command: [pg_isready, -h, 127.0.0.1, -U, sightline] } }
          {{- else }}
          env:
            - { name: QDRANT__TELEMETRY_DISABLED, value: "true" }
            - { name: QDRANT_INIT_FILE_PATH, value: /tmp/initialized }
            {{- include "sightline.secretVariable" (list $ "QDRANT__SERVICE__API_KEY" "qdrant-key") | nindent 12 }}
          readinessProbe: { httpGet: { path: /readyz, port: 6333 } }
          {{- end }}
          resources: {{ toJson $values.resources }}
          {{- include "sightline.containerSecurity" $ | nindent 10 }}
          volumeMounts:
            - { name: data, mountPath: {{ $server.data }} }
            {{- range $server.scratch }}
            - { name: scratch, mountPath: {{ . }}, subPath: {{ base . }} }
            {{- end }}
      volumes: [{ name: scratch, emptyDir: {} }]
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $.Values.storageClass }}
        storageClassName: {{ . }}
        {{- end }}
        resources: { requests: { storage: {{ $values.storage }} } }
---
apiVersion: v1
kind: Service
metadata:
  {{- include "sightline.metadata" $self | nindent 2 }}
spec:
  selector:
    {{- include "sightline.labels" $self | nindent 4 }}
  ports:
    {{- range $server.ports }}
    - { name: tcp-{{ . }}, port: {{ . }} }
    {{- end }}
{{- end }}
{{- end }}
