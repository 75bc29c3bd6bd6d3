{{- if not .Values.existingSecret }}
{{- $name := include "sightline.name" . }}
{{- $stored := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
{{- $keys := dict }}
{{- range list "admin-token" "secret-key" "nats-password" "postgres-password" "qdrant-key" }}
{{- $_ := set $keys . (get $stored . | b64dec | default (randBytes 32 | sha256sum)) }}
{{- end }}
{{- range $server := list "nats" "postgres" }}
{{- if not (or (get $.Values $server).bundled (get $.Values $server).url) }}
{{- fail (printf "give %s.url, or put the URL in existingSecret" $server) }}
{{- end }}
{{- end }}
{{- $_ := set $keys "nats-url" (.Values.nats.url | default (printf "nats://sightline:%s@%s-nats:4222" (get $keys "nats-password") $name)) }}
{{- $_ := set $keys "database-url" (.Values.postgres.url | default (printf "postgres://sightline:%s@%s-postgres:5432/sightline" (get $keys "postgres-password") $name)) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels:
    {{- include "sightline.labels" (list . "secret") | nindent 4 }}
  annotations:
    # The database's volume outlives the release, and is of no use without these.
    helm.sh/resource-policy: keep
data:
  {{- range $key, $value := $keys }}
  {{ $key }}: {{ $value | b64enc }}
  {{- end }}
{{- end }}
