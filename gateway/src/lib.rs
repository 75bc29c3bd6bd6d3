//! The front door: MCP over stdio and HTTP, and REST. It authenticates, then turns each call into bus requests.
//! It holds no domain logic, and no state that a second replica lacks.

mod access;
mod call;
pub mod http;
pub mod mcp;
pub mod pages;
pub mod tool;
pub mod toolsets;
mod turns;
pub mod workspaces;

use std::sync::Arc;

use access::Access;
use sightline_bus::{Bus, Fresh};
use sightline_proto::knowledge::Bias;
use sightline_settings::{Setting, Settings};
use tokio_util::sync::CancellationToken;
use tool::Tool;

pub fn settings() -> Vec<Setting> {
    [&access::settings()[..], &[http::ALLOWED_HOSTS, http::ALLOWED_ORIGINS, call::AUDIT_READS, toolsets::TOOLSETS]]
        .concat()
}

/// A cheap handle.
#[derive(Clone)]
pub struct Gateway {
    pub bus: Bus,
    pub settings: Arc<Settings>,
    pub tools: Arc<[Tool]>,
    /// Cancel it to end open-ended streams, so that the port can close while the services still answer.
    pub draining: CancellationToken,
    access: Arc<Access>,
    turns: Arc<turns::Turns>,
    /// By workspace and search profile.
    biases: Fresh<(String, String), Bias>,
    audits_reads: bool,
    pub link: pages::OneTimeLink,
}

impl Gateway {
    pub fn new(bus: &Bus, settings: &Settings) -> anyhow::Result<Gateway> {
        Ok(Gateway {
            bus: bus.clone(),
            settings: Arc::new(settings.clone()),
            tools: toolsets::all(settings)?.into(),
            draining: bus.stopping(),
            access: Arc::new(Access::new(bus, settings)?),
            turns: Arc::default(),
            biases: Fresh::default(),
            audits_reads: settings.is_on(call::AUDIT_READS)?,
            link: Default::default(),
        })
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }
}
