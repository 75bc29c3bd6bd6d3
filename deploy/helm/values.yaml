image:
  repository: sightline
  # Default: the chart's appVersion. The lsp and tracer roles use this tag with `-tools` after it.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret with the keys admin-token, secret-key, nats-url, database-url and qdrant-key; for the bundled servers also
# nats-password and postgres-password. Unset: one is generated, and kept across upgrades and uninstalls.
existingSecret: ""

# Settings for every role, such as OTEL_EXPORTER_OTLP_ENDPOINT. See docs/settings.md. Put no secret here.
env: {}

# Sign-in through an identity provider; off without an issuer. See docs/access.md.
oidc:
  issuer: ""
  # Such as `payments=payments:read+write` and `sre=operator`.
  grants: []
  # Default: the public URL.
  audience: ""
  groupsClaim: groups
# Where clients reach the gateway. Default: the ingress's host.
publicUrl: ""

# A Secret to mount in every pod at /etc/sightline/tls, for the certificates of outside servers. Name its files in `env`
# (SIGHTLINE_NATS_CA, SSL_CERT_FILE) or in the database's URL (sslrootcert).
tlsSecret: ""

# Lets tokens with the `execute` scope run code in the lsp and tracer pods. That is operator-level trust.
execute: false

# What a role has unless it says otherwise below.
defaults:
  replicas: 1
  env: {}
  # Secrets whose keys are settings, such as SIGHTLINE_EMBED_KEY.
  envSecrets: []
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 1Gi }
  nodeSelector: {}
  tolerations: []
  autoscaling:
    # `none`, `cpu`, or, for the indexer and the embedder, `keda`: on the work that waits for them.
    mode: none
    maxReplicas: 8
    cpuPercent: 70
    # Index jobs, or batches of texts.
    jobsPerReplica: 10

roles:
  gateway: { replicas: 2 }
  catalog: {}
  indexer:
    replicas: 2
    resources: { requests: { cpu: 500m } }
  embedder:
    autoscaling: { jobsPerReplica: 2 }
    resources: { requests: { cpu: 500m, memory: 256Mi } }
  graph:
    resources: { requests: { memory: 512Mi }, limits: { memory: 4Gi } }
  search:
    resources: { requests: { memory: 512Mi }, limits: { memory: 2Gi } }
  lsp:
    resources: { limits: { memory: 4Gi } }
  knowledge: {}
  registry: {}
  tracer: {}
  insight: {}
  lineai: {}

# A claim that keeps the embedding model between restarts. With several embedders it must allow ReadWriteMany.
modelCache:
  existingClaim: ""

# Each server is bundled unless it is given a URL. A URL that holds a password belongs in existingSecret, with
# `bundled: false`.
nats:
  bundled: true
  url: ""
  image: nats:2.10-alpine
  storage: 2Gi
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 1Gi }
postgres:
  bundled: true
  url: ""
  image: postgres:17-alpine
  storage: 20Gi
  resources:
    requests: { cpu: 200m, memory: 512Mi }
    limits: { memory: 2Gi }
qdrant:
  bundled: true
  url: ""
  image: qdrant/qdrant:v1.18.3-unprivileged
  storage: 10Gi
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 2Gi }
storageClass: ""

ingress:
  enabled: false
  host: ""
  className: ""
  # ingress-nginx refuses bodies over 1 MiB unless told otherwise, and a part of a push may be 96 MiB.
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: 96m
  tlsSecret: ""

keda:
  # The Prometheus that scrapes this release. Without it, only the indexer can scale, and only on the bundled NATS.
  prometheusUrl: ""

networkPolicy:
  enabled: true
  # The namespace that may scrape /metrics, and the one where KEDA runs.
  monitoringNamespace: monitoring
  kedaNamespace: keda

serviceMonitor:
  enabled: false
  labels: {}
