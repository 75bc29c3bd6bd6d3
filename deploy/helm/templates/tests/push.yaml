# Pushes a one-file project through the gateway, the catalog and an indexer, and removes it again.
apiVersion: v1
kind: Pod
metadata:
  {{- include "sightline.metadata" (list . "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  restartPolicy: Never
  {{- include "sightline.podSecurity" 10001 | nindent 2 }}
  imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
  containers:
    - name: test
      image: {{ include "sightline.image" (list . "gateway") }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      command: [sh, -ec]
      args:
        - |
          mkdir "$SIGHTLINE_DATA/helm-test" && cd "$SIGHTLINE_DATA/helm-test"
          echo "def f(): return '$(date)'" > a.py
          sightline push --remote "$GATEWAY" --json | grep '"parsed": 1'
          sightline source remove helm-test --remote "$GATEWAY"
      env:
        - { name: GATEWAY, value: "http://{{ include "sightline.name" . }}-gateway:7411" }
        {{- include "sightline.secretVariable" (list . "SIGHTLINE_TOKEN" "admin-token") | nindent 8 }}
      {{- include "sightline.containerSecurity" . | nindent 6 }}
      volumeMounts: [{ name: data, mountPath: /data }]
  volumes: [{ name: data, emptyDir: {} }]
