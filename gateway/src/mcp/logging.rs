//! The language servers' log, at MCP's eight levels.

use std::io::{IsTerminal, Write};

use futures::StreamExt;
use serde_json::{Value, json};
use sightline_bus::{Bus, Events};
use sightline_proto::lsp::LogRecord;
use sightline_proto::{Caller, Scope, Status};
use sightline_settings::Settings;
use sightline_telemetry::LOG_LEVEL;

/// Lowest first.
pub const LOG_LEVELS: [&str; 8] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
pub const SET_LOG_LEVEL: &str = "set_log_level";
/// ANSI colours, by level.
const COLOURS: [&str; 8] = ["90", "32", "36", "33", "31", "1;31", "1;35", "1;37;41"];

fn rank(level: &str) -> usize {
    let level = match level.to_lowercase().as_str() {
        "trace" => "debug".to_owned(),
        "warn" => "warning".to_owned(),
        other => other.to_owned(),
    };
    LOG_LEVELS.iter().position(|known| *known == level).unwrap_or(1)
}

/// Whether a record reaches the client's level, or else that of `LOG_LEVEL`.
pub fn is_wanted(record: &LogRecord, level: Option<&str>, settings: &Settings) -> bool {
    rank(&record.level) >= rank(level.or(settings.get(LOG_LEVEL)).unwrap_or("info"))
}

/// The records of the caller's own sessions.
pub async fn records(bus: &Bus, caller: &Caller) -> Result<Events<LogRecord>, Status> {
    let records = bus.subscribe::<LogRecord>(&format!("lsp.log.{}", caller.workspace)).await?;
    let (subject, may_read) = (caller.subject.clone(), caller.may(Scope::Execute));
    Ok(records.filter(move |record| std::future::ready(may_read && record.subject == subject)).boxed())
}

pub fn notification(record: &LogRecord) -> Value {
    let params = json!({ "level": record.level, "logger": "sightline", "data": record.text });
    json!({ "method": "notifications/message", "params": params })
}

pub fn print(record: &LogRecord) {
    let (mut stderr, tag) = (std::io::stderr(), format!("[{}]", record.level.to_uppercase()));
    let tag = if stderr.is_terminal() { format!("\x1b[{}m{tag}\x1b[0m", COLOURS[rank(&record.level)]) } else { tag };
    let _ = writeln!(stderr, "{tag} {}", record.text.replace('\x1b', ""));
}
