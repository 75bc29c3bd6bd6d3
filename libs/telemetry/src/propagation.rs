//! Carries a trace from one process to the next as a W3C `traceparent`.

use std::collections::HashMap;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

pub const HEADER: &str = "traceparent";

/// The current span's `traceparent`, when traces are being recorded.
pub fn current() -> Option<String> {
    let mut fields = HashMap::new();
    TraceContextPropagator::new().inject_context(&Span::current().context(), &mut fields);
    fields.remove(HEADER)
}

/// Makes `span`, which must not have been entered yet, a child of `traceparent`.
pub fn follow(span: &Span, traceparent: Option<&str>) {
    let Some(traceparent) = traceparent else { return };
    let fields = HashMap::from([(HEADER.to_owned(), traceparent.to_owned())]);
    // This fails only when traces are off.
    let _ = span.set_parent(TraceContextPropagator::new().extract(&fields));
}
