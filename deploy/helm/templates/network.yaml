{{- with .Values.ingress }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "sightline.metadata" (list $ "gateway") | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls: [{ hosts: [{{ .host | quote }}], secretName: {{ .tlsSecret }} }]
  {{- end }}
  rules:
    - host: {{ required "ingress.host must be set" .host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: { service: { name: {{ include "sightline.name" $ }}-gateway, port: { name: http } } }
{{- end }}
{{- end }}
{{- if .Values.networkPolicy.enabled }}
{{- $release := dict "app.kubernetes.io/name" "sightline" "app.kubernetes.io/instance" .Release.Name }}
{{- $clients := dict
  "nats" (dict "port" 4222 "roles" (keys .Values.roles | sortAlpha))
  "postgres" (dict "port" 5432 "roles" (include "sightline.storedRoles" . | fromYamlArray))
  "qdrant" (dict "port" 6334 "roles" (list "search")) }}
---
# Selecting every pod shuts out all that the policies below do not let in.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "sightline.metadata" (list . "monitoring") | nindent 2 }}
spec:
  podSelector: { matchLabels: {{ toJson $release }} }
  ingress:
    - from: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: {{ .Values.networkPolicy.monitoringNamespace }} } } }]
      ports: [{ port: 7411 }]
    - from: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: {{ .Values.networkPolicy.kedaNamespace }} } } }]
      ports: [{ port: 8222 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "sightline.metadata" (list . "gateway") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "sightline.labels" (list . "gateway") | nindent 6 }}
  ingress: [{ ports: [{ port: 7411 }] }]
{{- range $server, $allowed := $clients }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "sightline.metadata" (list $ $server) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "sightline.labels" (list $ $server) | nindent 6 }}
  ingress:
    - ports: [{ port: {{ $allowed.port }} }]
      from:
        - podSelector:
            matchLabels: {{ toJson $release }}
            matchExpressions: [{ key: app.kubernetes.io/component, operator: In, values: {{ toJson $allowed.roles }} }]
{{- end }}
{{- end }}
