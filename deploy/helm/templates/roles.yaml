{{- range $name, $own := .Values.roles }}
{{- $role := mergeOverwrite (deepCopy $.Values.defaults) $own }}
{{- $self := list $ $name }}
{{- $env := dict "SIGHTLINE_LOG_FORMAT" "json" "OTEL_SERVICE_NAME" (printf "sightline-%s" $name) }}
{{- if eq $name "lsp" }}{{ $_ := set $env "SIGHTLINE_LSP_REMOTE" $.Values.execute }}{{ end }}
{{- if eq $name "tracer" }}{{ $_ := set $env "SIGHTLINE_TRACE_REMOTE" $.Values.execute }}{{ end }}
{{- if and (eq $name "gateway") $.Values.oidc.issuer }}
{{- $oidc := $.Values.oidc }}
{{- $fromIngress := and $.Values.ingress.host (printf "https://%s" $.Values.ingress.host) }}
{{- $_ := set $env "SIGHTLINE_PUBLIC_URL" (required "oidc needs publicUrl or ingress.host" ($.Values.publicUrl | default $fromIngress)) }}
{{- $_ := set $env "SIGHTLINE_OIDC_GRANTS" (required "oidc needs grants" (join "," $oidc.grants)) }}
{{- $_ := merge $env (dict "SIGHTLINE_OIDC_ISSUER" $oidc.issuer "SIGHTLINE_OIDC_AUDIENCE" $oidc.audience "SIGHTLINE_OIDC_GROUPS_CLAIM" $oidc.groupsClaim) }}
{{- end }}
{{- if eq $name "search" }}
{{- $bundled := printf "http://%s-qdrant:6334" (include "sightline.name" $) }}
{{- $_ := set $env "SIGHTLINE_QDRANT_URL" ($.Values.qdrant.url | default (ternary $bundled "" $.Values.qdrant.bundled)) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "sightline.metadata" $self | nindent 2 }}
spec:
  {{- if eq $role.autoscaling.mode "none" }}
  replicas: {{ $role.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "sightline.labels" $self | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "sightline.labels" $self | nindent 8 }}
      annotations:
        checksum/servers: {{ printf "%s %s" $.Values.nats.url $.Values.postgres.url | sha256sum }}
    spec:
      {{- include "sightline.podSecurity" 10001 | nindent 6 }}
      # Time for the pause below, then for HTTP and the bus to drain.
      terminationGracePeriodSeconds: 50
      imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
      nodeSelector: {{ toJson $role.nodeSelector }}
      tolerations: {{ toJson $role.tolerations }}
      containers:
        - name: {{ $name }}
          image: {{ include "sightline.image" $self }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args: [serve, --role, {{ $name }}]
          ports: [{ name: http, containerPort: 7411 }]
          env:
            {{- range $variable, $value := mergeOverwrite $env $.Values.env $role.env }}
            - { name: {{ $variable }}, value: {{ kindIs "float64" $value | ternary (toJson $value) $value | quote }} }
            {{- end }}
            {{- include "sightline.secretVariable" (list $ "SIGHTLINE_NATS_URL" "nats-url") | nindent 12 }}
            {{- if has $name (include "sightline.storedRoles" $ | fromYamlArray) }}
            {{- include "sightline.secretVariable" (list $ "SIGHTLINE_DATABASE_URL" "database-url") | nindent 12 }}
            {{- include "sightline.secretVariable" (list $ "SIGHTLINE_SECRET_KEY" "secret-key") | nindent 12 }}
            {{- end }}
            {{- if eq $name "search" }}
            {{- include "sightline.secretVariable" (list $ "SIGHTLINE_QDRANT_KEY" "qdrant-key") | nindent 12 }}
            {{- end }}
            {{- if eq $name "gateway" }}
            {{- include "sightline.secretVariable" (list $ "SIGHTLINE_ADMIN_TOKEN" "admin-token") | nindent 12 }}
            {{- end }}
          {{- with $role.envSecrets }}
          envFrom: [{{ range . }}{ secretRef: { name: {{ . }} } }, {{ end }}]
          {{- end }}
          {{- if eq $name "gateway" }}
          # Requests still arrive until every proxy has heard that the pod is going.
          lifecycle: { preStop: { exec: { command: [sleep, "5"] } } }
          {{- end }}
          startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 2, failureThreshold: 150 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 5, periodSeconds: 5 }
          resources: {{ toJson $role.resources }}
          {{- include "sightline.containerSecurity" $ | nindent 10 }}
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            {{- if $.Values.tlsSecret }}
            - { name: tls, mountPath: /etc/sightline/tls, readOnly: true }
            {{- end }}
      volumes:
        {{- with $.Values.tlsSecret }}
        - { name: tls, secret: { secretName: {{ . }} } }
        {{- end }}
        - { name: tmp, emptyDir: {} }
        {{- if and (eq $name "embedder") $.Values.modelCache.existingClaim }}
        - { name: data, persistentVolumeClaim: { claimName: {{ $.Values.modelCache.existingClaim }} } }
        {{- else }}
        - { name: data, emptyDir: {} }
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "sightline.metadata" $self | nindent 2 }}
spec:
  {{- if ne $name "gateway" }}
  # Only for scraping metrics: requests travel over NATS.
  clusterIP: None
  {{- end }}
  selector:
    {{- include "sightline.labels" $self | nindent 4 }}
  ports: [{ name: http, port: 7411 }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "sightline.metadata" $self | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "sightline.labels" $self | nindent 6 }}
{{- end }}
