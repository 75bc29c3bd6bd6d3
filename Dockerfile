# docker build .                 the services
# docker build --target tools .  also language servers and Python, for the lsp and tracer roles

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --release --locked --bin sightline && cp target/release/sightline /sightline

FROM node:22-bookworm-slim AS tools
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates clangd curl git openssh-client python3 python3-pytest \
    && rm -rf /var/lib/apt/lists/* \
    && npm install --global pyright typescript@5 typescript-language-server \
    && useradd --uid 10001 --home-dir /data --create-home sightline
COPY --from=build /sightline /usr/local/bin/sightline
USER 10001
ENV HOME=/data SIGHTLINE_DATA=/data SIGHTLINE_LISTEN=0.0.0.0:7411
EXPOSE 7411
ENTRYPOINT ["sightline"]
CMD ["serve"]

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /data --create-home sightline
COPY --from=build /sightline /usr/local/bin/sightline
USER 10001
ENV HOME=/data SIGHTLINE_DATA=/data SIGHTLINE_LISTEN=0.0.0.0:7411
EXPOSE 7411
ENTRYPOINT ["sightline"]
CMD ["serve"]
