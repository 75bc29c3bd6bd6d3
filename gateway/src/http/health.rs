//! What every role serves at `--listen`.

use axum::Router;
use axum::routing::get;
use http::StatusCode;
use sightline_bus::Bus;

pub fn health_routes(bus: &Bus) -> Router {
    let bus = bus.clone();
    let readiness = move || {
        let state = match (bus.stopping().is_cancelled(), bus.is_connected()) {
            (true, _) => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
            (_, false) => (StatusCode::SERVICE_UNAVAILABLE, "NATS cannot be reached\n"),
            _ => (StatusCode::OK, "ready\n"),
        };
        std::future::ready(state)
    };
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(async || sightline_telemetry::metrics::render()))
}
