//! What every role serves at `--listen`, without a token.

use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use http::{HeaderMap, StatusCode};
use sightline_proto::common::Empty;
use sightline_proto::{Caller, catalog};
use sightline_telemetry::metrics;

use crate::Gateway;

const BACKLOG_PATIENCE: Duration = Duration::from_secs(2);

pub fn health_routes(gateway: &Gateway) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(scrape))
        .with_state(gateway.clone())
}

async fn readiness(State(gateway): State<Gateway>) -> (StatusCode, &'static str) {
    match (gateway.draining.is_cancelled(), gateway.bus.is_connected()) {
        (true, _) => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
        (_, false) => (StatusCode::SERVICE_UNAVAILABLE, "NATS cannot be reached\n"),
        _ => (StatusCode::OK, "ready\n"),
    }
}

async fn scrape(State(Gateway { bus, .. }): State<Gateway>, headers: HeaderMap) -> (StatusCode, String) {
    // An ingress leads the world to this port, and Prometheus comes directly.
    if ["forwarded", "x-forwarded-for"].iter().any(|name| headers.contains_key(*name)) {
        return (StatusCode::FORBIDDEN, "metrics are not served through a proxy\n".to_owned());
    }
    if bus.serves("catalog") {
        let here = bus.channel(&Caller::service("")).at(bus.instance()).within(BACKLOG_PATIENCE);
        if let Ok(backlog) = catalog::client(here).measure_backlog(Empty {}).await.map(|answer| answer.into_inner()) {
            metrics::set_backlog(backlog.queued_files, backlog.stale_sources, backlog.lag_seconds);
        }
    }
    (StatusCode::OK, metrics::render())
}
