//! The front door: MCP over stdio and HTTP, and REST. It authenticates, then turns each call into bus requests.
//! It holds no domain logic, and no state that a second replica lacks.

pub mod http;
pub mod mcp;
pub mod tool;
pub mod toolsets;

use std::sync::Arc;

use serde_json::{Map, Value};
use sightline_bus::Bus;
use sightline_proto::Caller;
use sightline_settings::{Setting, Settings};
use tool::{Call, Reply, Tool};
use tracing::Instrument;

pub const SETTINGS: &[Setting] = &[http::ADMIN_TOKEN, http::ALLOWED_HOSTS, http::ALLOWED_ORIGINS, toolsets::TOOLSETS];

/// A cheap handle.
#[derive(Clone)]
pub struct Gateway {
    pub bus: Bus,
    pub settings: Arc<Settings>,
    pub tools: Arc<[Tool]>,
}

impl Gateway {
    pub fn new(bus: &Bus, settings: &Settings) -> anyhow::Result<Gateway> {
        Ok(Gateway { bus: bus.clone(), settings: Arc::new(settings.clone()), tools: toolsets::all(settings)?.into() })
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    /// A tool call's whole path, however it arrived. Every failure becomes a reply.
    pub async fn call(&self, tool: &Tool, caller: Caller, arguments: Map<String, Value>) -> Reply {
        let run = async {
            let arguments = tool.check_arguments(arguments)?;
            tool.run(Call { gateway: self.clone(), caller, arguments }).await
        };
        run.instrument(tracing::info_span!("tool", otel.name = tool.name)).await.unwrap_or_else(Reply::from)
    }
}
