# Builds and checks every release file, and attaches them to a draft release. It publishes to no registry.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  packages:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The containers' glibc is the oldest that the Linux binaries run on.
          - { system: linux-x64, runner: ubuntu-24.04, image: quay.io/pypa/manylinux_2_28_x86_64 }
          - { system: linux-arm64, runner: ubuntu-24.04-arm, image: quay.io/pypa/manylinux_2_28_aarch64 }
          - { system: darwin-x64, runner: macos-15-intel, image: "" }
          - { system: darwin-arm64, runner: macos-15, image: "" }
    runs-on: ${{ matrix.runner }}
    env:
      MACOSX_DEPLOYMENT_TARGET: "11.0"
      SIGHTLINE_BIN: target/release/sightline
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Build
        if: matrix.image == ''
        run: cargo build --release --locked
      - name: Build against an old glibc
        if: matrix.image != ''
        env:
          IMAGE: ${{ matrix.image }}
        run: |
          docker run --rm --user "$(id -u):$(id -g)" --env CARGO_HOME=/tmp/cargo \
            --volume "$(rustc --print sysroot):/rust:ro" --volume "$PWD:/source" --workdir /source \
            "$IMAGE" bash -c "PATH=/rust/bin:\$PATH cargo build --release --locked"
      - name: The tag names this version
        if: github.ref_type == 'tag'
        run: test "$("$SIGHTLINE_BIN" --version)" = "sightline ${GITHUB_REF_NAME#v}"
      - run: scripts/package
      - run: scripts/check-package
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: dist

  images:
    strategy:
      matrix:
        include:
          - { cpu: x64, runner: ubuntu-24.04 }
          - { cpu: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    env:
      CPU: ${{ matrix.cpu }}
    steps:
      - uses: actions/checkout@v4
      - run: |
          version="$(jq -r .version server.json)"
          docker build --tag "sightline:$version" .
          docker build --target tools --tag "sightline:$version-tools" .
          docker run --rm "sightline:$version" --version
          mkdir dist
          docker save "sightline:$version" "sightline:$version-tools" | gzip >"dist/sightline-$version-images-$CPU.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: images-${{ matrix.cpu }}
          path: dist

  chart:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: |
          version="$(jq -r .version server.json)"
          helm lint deploy/helm
          helm package deploy/helm --version "$version" --app-version "$version" --destination dist
      - uses: actions/upload-artifact@v4
        with:
          name: chart
          path: dist

  crates:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo package --workspace --locked

  draft:
    if: github.ref_type == 'tag'
    needs: [packages, images, chart, crates]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: parts
      - name: Gather the files
        # Every system makes the same launcher package, so one copy is kept.
        run: |
          mkdir dist
          find parts -type f ! -name SHA256SUMS -exec cp {} dist \;
          (cd dist && sha256sum -- *) >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" dist/* SHA256SUMS --draft --generate-notes --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
