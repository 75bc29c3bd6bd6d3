name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    services:
      qdrant:
        image: qdrant/qdrant:v1.18.3
        ports: ["6334:6334"]
        env:
          QDRANT__TELEMETRY_DISABLED: "true"
    env:
      SIGHTLINE_QDRANT_URL: http://127.0.0.1:6334
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - uses: taiki-e/install-action@nextest
      - uses: Swatinem/rust-cache@v2
      - run: .ci/run

  chart:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: docker build --tag sightline:ci . && docker build --target tools --tag sightline:ci-tools .
      - uses: helm/kind-action@v1
        with:
          cluster_name: ci
      - run: kind load docker-image --name ci sightline:ci sightline:ci-tools
      - run: kubectl create namespace ci && kubectl label namespace ci pod-security.kubernetes.io/enforce=restricted
      - run: helm install sightline deploy/helm --namespace ci --set image.tag=ci --wait --timeout 10m
      - run: helm test sightline --namespace ci
