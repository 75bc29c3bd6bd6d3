{{/* Short enough to leave room for a role's name and a StatefulSet's suffixes. */}}
{{- define "sightline.name" -}}
{{ ternary .Release.Name (printf "%s-sightline" .Release.Name) (contains "sightline" .Release.Name) | trunc 40 | trimSuffix "-" }}
{{- end }}

{{- define "sightline.secret" -}}
{{ .Values.existingSecret | default (include "sightline.name" .) }}
{{- end }}

{{/* Takes the root and a component's name. */}}
{{- define "sightline.labels" -}}
app.kubernetes.io/name: sightline
app.kubernetes.io/instance: {{ (first .).Release.Name }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes the root and a component's name. */}}
{{- define "sightline.metadata" -}}
name: {{ include "sightline.name" (first .) }}-{{ last . }}
labels:
  {{- include "sightline.labels" . | nindent 2 }}
{{- end }}

{{/* Takes the root and a role's name. */}}
{{- define "sightline.image" -}}
{{- $root := first . -}}
{{ $root.Values.image.repository }}:{{ $root.Values.image.tag | default $root.Chart.AppVersion }}{{ if has (last .) (list "lsp" "tracer") }}-tools{{ end }}
{{- end }}

{{/* Takes the root, a variable's name and a key of the Secret. */}}
{{- define "sightline.secretVariable" -}}
- name: {{ index . 1 }}
  valueFrom: { secretKeyRef: { name: {{ include "sightline.secret" (first .) }}, key: {{ last . }} } }
{{- end }}

{{/* Non-empty if the server, given by its values, is part of this release. */}}
{{- define "sightline.bundled" -}}
{{ if and .bundled (not .url) }}true{{ end }}
{{- end }}

{{/* The roles that use SQL. The others, lsp and tracer among them, get no credentials for it. */}}
{{- define "sightline.storedRoles" -}}
[catalog, graph, search, knowledge, registry, lineai]
{{- end }}

{{/* Takes a user's id. */}}
{{- define "sightline.podSecurity" -}}
automountServiceAccountToken: false
# Kubernetes would otherwise add variables named after each Service, which may start with SIGHTLINE_.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ . }}
  runAsGroup: {{ . }}
  fsGroup: {{ . }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
{{- end }}

{{- define "sightline.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}
