//! A tool call's whole path, however it arrived: arguments, paging, span, audit, metrics and log.

use std::time::Duration;

use serde_json::{Map, Value};
use sightline_proto::Caller;
use sightline_settings::Setting;
use sightline_telemetry::metrics;
use tracing::Instrument;

use crate::Gateway;
use crate::tool::{Call, Effect, Pager, Reply, Results, Tool};

pub const AUDIT_READS: Setting =
    Setting::new("SIGHTLINE_AUDIT_READS", "Also note remote calls of tools that only read in the audit log.");

/// The registry notes these itself, with the server and tool that were called.
const AUDITED_BY_ITS_SERVICE: &str = "call_tool";

impl Gateway {
    /// Every failure becomes a reply.
    pub async fn call(&self, tool: &Tool, caller: Caller, arguments: Map<String, Value>) -> Reply {
        self.call_for(Results::Structured, tool, caller, arguments).await
    }

    /// The same, for a client that takes these results.
    pub async fn call_for(
        &self,
        results: Results,
        tool: &Tool,
        caller: Caller,
        arguments: Map<String, Value>,
    ) -> Reply {
        let span = tracing::info_span!("tool", otel.name = tool.name);
        self.observe(results, tool, caller, arguments).instrument(span).await.for_client(results)
    }

    async fn observe(&self, results: Results, tool: &Tool, caller: Caller, arguments: Map<String, Value>) -> Reply {
        let timer = metrics::time_tool(&tool.name);
        let choice = chosen_action(tool, &arguments);
        let begin_audit = || self.bus.audit(&caller, &tool.name, choice);
        let only_reads = matches!(tool.effect, Effect::Reads | Effect::ReadsOutside);
        let is_audited = !caller.local && tool.name != AUDITED_BY_ITS_SERVICE && (self.audits_reads || !only_reads);
        let audit = is_audited.then(begin_audit);

        let run = async {
            let mut arguments = tool.check_arguments(arguments)?;
            let pager = Pager::take_cursor(tool, &mut arguments)?;
            let run = |waited: Duration| {
                let caller = Caller { waited_ms: waited.as_millis() as u32, ..caller.clone() };
                tool.run(Call { gateway: self.clone(), caller, arguments, results })
            };
            let reply = if tool.takes_turns {
                self.turns.take(&caller.workspace, run).await?
            } else {
                run(Duration::ZERO).await
            };
            pager.fit(reply.unwrap_or_else(Reply::from), results)
        };
        let reply = run.await.unwrap_or_else(Reply::from);
        let outcome = reply.outcome();
        timer.finish(outcome);
        if let Some(audit) = audit.or_else(|| (outcome == "forbidden" && !caller.local).then(begin_audit)) {
            audit.finish(outcome).await;
        } else if reply.is_error {
            tracing::info!(
                workspace = caller.workspace,
                subject = caller.subject,
                tool = tool.name,
                outcome,
                "a call failed"
            );
        }
        reply
    }
}

/// For a tool with several actions. It comes from the tool's own list, so it is never the caller's text.
fn chosen_action(tool: &Tool, arguments: &Map<String, Value>) -> &'static str {
    let choices =
        tool.parameters.iter().filter(|parameter| parameter.name == "action").flat_map(|action| &action.choices);
    choices.copied().find(|choice| arguments.get("action").is_some_and(|given| given == choice)).unwrap_or_default()
}
