//! Tools, calls and replies in MCP's terms.

use std::time::{Duration, Instant};

use futures::StreamExt;
use rmcp::model::{
    self, CallToolResult, ContentBlock, JsonObject, ProgressNotificationParam, ProgressToken, ToolAnnotations,
};
use serde::Deserialize;
use serde_json::Value;
use sightline_bus::Events;
use sightline_proto::Status;
use sightline_proto::common::Progress;
use sightline_telemetry::propagation;
use tracing::{Instrument, Span};

use super::{McpContext, Server, from_http, logging, notify};
use crate::tool::{Effect, Reply, Tool};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

pub fn describe(tool: &Tool) -> model::Tool {
    let annotations = ToolAnnotations::new()
        .read_only(matches!(tool.effect, Effect::Reads | Effect::ReadsOutside))
        .destructive(matches!(tool.effect, Effect::Overwrites | Effect::Runs))
        .idempotent(matches!(tool.effect, Effect::Reads | Effect::ReadsOutside | Effect::Updates))
        .open_world(matches!(tool.effect, Effect::ReadsOutside | Effect::Runs));
    model::Tool::new(tool.name.clone(), tool.description.clone(), tool.input_schema()).with_annotations(annotations)
}

pub async fn call(server: &Server, tool: &Tool, arguments: JsonObject, context: &McpContext) -> Result<Reply, Status> {
    // rmcp handles a request in a task of its own, outside the span of its HTTP request.
    let request = from_http::<Span>(context).unwrap_or_else(Span::none);
    let span = tracing::info_span!(parent: &request, "tools/call", otel.kind = "server");
    propagation::follow(&span, context.meta.get_traceparent());
    let mut caller = server.caller(context).await?;
    let progress = match context.meta.get_progress_token() {
        Some(token) => Some((token, server.gateway.bus.follow_progress(&mut caller).await?)),
        None => None,
    };
    let relay = async {
        if let Some((token, events)) = progress {
            relay_progress(token, events, context).await;
        }
        std::future::pending().await
    };
    // Without the handshake, a client names a level in each request and gets that request's log.
    let level = context.meta.log_level().map(|level| serde_json::json!(level));
    let mut records = match level {
        Some(_) => logging::records(&server.gateway.bus, &caller).await?,
        None => futures::stream::empty().boxed(),
    };
    let relay_log = async {
        while let Some(record) = records.next().await {
            if logging::is_wanted(&record, level.as_ref().and_then(|level| level.as_str()), &server.gateway.settings) {
                notify(&context.peer, logging::notification(&record)).await;
            }
        }
        std::future::pending().await
    };
    tokio::select! {
        biased;
        never = relay_log => never,
        never = relay => never,
        reply = server.gateway.call_for(server.results(context), tool, caller, arguments).instrument(span) => Ok(reply),
    }
}

/// MCP wants progress to rise, so each phase that starts again from zero is stacked on the one before.
async fn relay_progress(token: ProgressToken, mut events: Events<Progress>, context: &McpContext) {
    let (mut base, mut previous) = (0, 0);
    let mut last_sent: Option<(u64, Instant)> = None;
    while let Some(Progress { done, total, message }) = events.next().await {
        if done < previous {
            base += previous + 1;
        }
        previous = done;
        let is_minor = |sent: u64| (done - sent.saturating_sub(base).min(done)) * 20 < total.max(1) && done != total;
        if last_sent.is_some_and(|(sent, at)| base + done <= sent || at.elapsed() < PROGRESS_INTERVAL && is_minor(sent))
        {
            continue;
        }
        last_sent = Some((base + done, Instant::now()));
        let mut notice = ProgressNotificationParam::new(token.clone(), (base + done) as f64).with_message(message);
        notice.total = (total > 0).then_some((base + total) as f64);
        if context.peer.notify_progress(notice).await.is_err() {
            return;
        }
    }
}

pub fn result(mut reply: Reply) -> CallToolResult {
    // A kind of block that this version does not know is kept, as its JSON.
    let relay =
        |block: &Value| ContentBlock::deserialize(block).unwrap_or_else(|_| ContentBlock::text(block.to_string()));
    let content = match reply.take_relayed() {
        Some(mut relayed) => {
            reply.structured = relayed.get_mut("structuredContent").map(Value::take).filter(|value| !value.is_null());
            relayed["content"].as_array().into_iter().flatten().map(relay).collect()
        }
        None => reply.texts.into_iter().map(ContentBlock::text).collect(),
    };
    let mut result = if reply.is_error { CallToolResult::error(content) } else { CallToolResult::success(content) };
    result.structured_content = reply.structured;
    result
}
