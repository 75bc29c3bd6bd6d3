# Needs SIGHTLINE_ADMIN_TOKEN, SIGHTLINE_SECRET_KEY and POSTGRES_PASSWORD; see docs/deployment.md.
name: sightline

x-common: &common
  SIGHTLINE_NATS_URL: nats://nats:4222
  SIGHTLINE_LOG_FORMAT: json
  OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}

x-stored: &stored
  <<: *common
  SIGHTLINE_DATABASE_URL: postgres://sightline:${POSTGRES_PASSWORD:?choose a password}@postgres:5432/sightline
  SIGHTLINE_SECRET_KEY: ${SIGHTLINE_SECRET_KEY:?make one with openssl rand -hex 32}

x-role: &role
  build: .
  restart: unless-stopped
  stop_grace_period: 45s
  environment: *common
  depends_on:
    nats: { condition: service_healthy }
    postgres: { condition: service_healthy }
  healthcheck:
    test: [CMD, curl, -fs, "http://127.0.0.1:7411/readyz"]
    interval: 5s
    retries: 24

services:
  nats:
    image: nats:2.10-alpine
    command: [-js, -sd, /data, -m, "8222"]
    restart: unless-stopped
    volumes: ["nats:/data"]
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8222/healthz"]
      interval: 3s

  postgres:
    image: postgres:17-alpine
    command: [-N, "300"]
    restart: unless-stopped
    environment:
      POSTGRES_USER: sightline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, sightline]
      interval: 3s

  qdrant:
    image: qdrant/qdrant:v1.18.3
    restart: unless-stopped
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes: ["qdrant:/qdrant/storage"]
    healthcheck:
      test: [CMD, bash, -c, ":> /dev/tcp/127.0.0.1/6334"]
      interval: 3s

  # With `--profile traces` and OTEL_EXPORTER_OTLP_ENDPOINT=http://jaeger:4317.
  jaeger:
    image: jaegertracing/jaeger:2.10.0
    profiles: [traces]
    ports: ["127.0.0.1:16686:16686"]

  gateway:
    <<: *role
    command: [serve, --role, gateway]
    ports: ["127.0.0.1:7411:7411"]
    environment:
      <<: *common
      SIGHTLINE_ADMIN_TOKEN: ${SIGHTLINE_ADMIN_TOKEN:?choose a token}

  catalog:
    <<: *role
    command: [serve, --role, catalog]
    environment: *stored

  indexer:
    <<: *role
    command: [serve, --role, indexer]

  embedder:
    <<: *role
    command: [serve, --role, embedder]
    volumes: ["models:/data"]

  graph:
    <<: *role
    command: [serve, --role, graph]
    environment: *stored

  search:
    <<: *role
    command: [serve, --role, search]
    environment:
      <<: *stored
      SIGHTLINE_QDRANT_URL: http://qdrant:6334

  lsp:
    <<: *role
    command: [serve, --role, lsp]
    build: { context: ., target: tools }
    environment:
      <<: *common
      SIGHTLINE_LSP_REMOTE: ${SIGHTLINE_LSP_REMOTE:-false}

  knowledge:
    <<: *role
    command: [serve, --role, knowledge]
    environment: *stored

  registry:
    <<: *role
    command: [serve, --role, registry]
    environment: *stored

  tracer:
    <<: *role
    command: [serve, --role, tracer]
    build: { context: ., target: tools }
    environment:
      <<: *common
      SIGHTLINE_TRACE_REMOTE: ${SIGHTLINE_TRACE_REMOTE:-false}

  insight:
    <<: *role
    command: [serve, --role, insight]

  lineai:
    <<: *role
    command: [serve, --role, lineai]
    environment: *stored

volumes:
  models:
  nats:
  postgres:
  qdrant:
