//! Logs on stderr, traces over OTLP and Prometheus metrics. Nothing here writes to stdout, which belongs to MCP.

mod json;
pub mod metrics;
pub mod propagation;

use std::io::IsTerminal;

use anyhow::{Context, Result, bail};
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::tonic_types::transport::ClientTlsConfig;
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig, WithTonicConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use sightline_settings::{Setting, Settings};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub const LOG_LEVEL: Setting =
    Setting::new("LOG_LEVEL", "`debug`, `info`, `notice`, `warning`, `error`, `critical`, `alert` or `emergency`.");
const LOG_FORMAT: Setting = Setting::new("SIGHTLINE_LOG_FORMAT", "`text` or `json`.").or("text");
const OTLP_ENDPOINT: Setting = Setting::new("OTEL_EXPORTER_OTLP_ENDPOINT", "An OTLP collector to send traces to.");
const OTLP_PROTOCOL: Setting =
    Setting::new("OTEL_EXPORTER_OTLP_PROTOCOL", "`grpc` or `http/protobuf`. `http/json` is sent as the latter.")
        .or("grpc");
const SERVICE_NAME: Setting = Setting::new("OTEL_SERVICE_NAME", "This process's name in traces.").or("sightline");

pub const SETTINGS: &[Setting] = &[LOG_LEVEL, LOG_FORMAT, OTLP_ENDPOINT, OTLP_PROTOCOL, SERVICE_NAME];

/// Flushes traces when dropped.
pub struct Telemetry(Option<SdkTracerProvider>);

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.0.as_ref().map(SdkTracerProvider::shutdown) {
            tracing::warn!(%error, "the last traces were not sent");
        }
    }
}

/// Call once, inside the runtime. `default_level` applies when `LOG_LEVEL` is not set.
pub fn start(settings: &Settings, default_level: Level) -> Result<Telemetry> {
    let level = settings.get(LOG_LEVEL).map(parse_level).transpose()?.unwrap_or(default_level);
    let logs = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let logs = match settings.get(LOG_FORMAT) {
        Some("json") => logs.json().event_format(json::WithTraceId::new()).boxed(),
        Some("text") | None => logs.with_target(false).with_ansi(std::io::stderr().is_terminal()).boxed(),
        Some(other) => bail!("SIGHTLINE_LOG_FORMAT must be text or json, not `{other}`"),
    };
    let provider = match settings.get(OTLP_ENDPOINT) {
        Some(endpoint) => Some(exporter(endpoint, settings)?),
        // Trace ids tie the logs of several processes together, even if no span is sent anywhere.
        None => (settings.get(LOG_FORMAT) == Some("json")).then(|| SdkTracerProvider::builder().build()),
    };
    let traces = provider.as_ref().map(|provider| {
        let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("sightline"));
        layer.with_filter(Targets::new().with_target("sightline", Level::INFO))
    });
    let ours = Targets::new().with_default(level.min(Level::ERROR)).with_target("sightline", level);
    tracing_subscriber::registry().with(logs.with_filter(ours)).with(traces).try_init()?;
    Ok(Telemetry(provider))
}

fn exporter(endpoint: &str, settings: &Settings) -> Result<SdkTracerProvider> {
    let exporter = match settings.get(OTLP_PROTOCOL).unwrap_or_default() {
        "grpc" => {
            let mut exporter = SpanExporter::builder().with_tonic().with_endpoint(endpoint);
            if endpoint.starts_with("https:") {
                exporter = exporter.with_tls_config(ClientTlsConfig::new().with_native_roots());
            }
            exporter.build()
        }
        // A collector takes both encodings on one port.
        "http/protobuf" | "http/json" => {
            let url = format!("{}/v1/traces", endpoint.trim_end_matches('/'));
            SpanExporter::builder().with_http().with_protocol(Protocol::HttpBinary).with_endpoint(url).build()
        }
        other => bail!("OTEL_EXPORTER_OTLP_PROTOCOL must be grpc or http/protobuf, not `{other}`"),
    };
    let exporter = exporter.context("OTEL_EXPORTER_OTLP_ENDPOINT is invalid")?;
    let resource = Resource::builder().with_service_name(settings.require::<String>(SERVICE_NAME)?).build();
    Ok(SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource).build())
}

fn parse_level(name: &str) -> Result<Level> {
    Ok(match name.to_lowercase().as_str() {
        "trace" => Level::TRACE,
        "debug" => Level::DEBUG,
        "info" | "notice" => Level::INFO,
        "warn" | "warning" => Level::WARN,
        "error" | "critical" | "alert" | "emergency" => Level::ERROR,
        other => bail!("LOG_LEVEL `{other}` is unknown; use debug, info, warning or error"),
    })
}
