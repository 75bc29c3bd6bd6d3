//! JSON log lines that name their trace.

use std::fmt;

use opentelemetry::trace::TraceContextExt;
use tracing::{Event, Subscriber};
use tracing_subscriber::fmt::format::{Format, Json, JsonFields, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent};
use tracing_subscriber::registry::LookupSpan;

pub struct WithTraceId(Format<Json>);

impl WithTraceId {
    pub fn new() -> WithTraceId {
        WithTraceId(Format::default().json().flatten_event(true).with_current_span(false).with_span_list(false))
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> FormatEvent<S, JsonFields> for WithTraceId {
    fn format_event(&self, context: &FmtContext<S, JsonFields>, mut writer: Writer, event: &Event) -> fmt::Result {
        let span = opentelemetry::Context::current().span().span_context().clone();
        if !span.is_valid() {
            return self.0.format_event(context, writer, event);
        }
        let mut line = String::new();
        self.0.format_event(context, Writer::new(&mut line), event)?;
        let fields = line.trim_start_matches('{');
        write!(writer, r#"{{"trace_id":"{}","span_id":"{}",{fields}"#, span.trace_id(), span.span_id())
    }
}
