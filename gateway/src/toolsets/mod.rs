//! The tools, in sets that a client can choose among.

mod graph;
mod insight;
mod knowledge;
mod lineai;
mod lsp;
mod registry;
mod search;
mod trace;

use sightline_proto::Status;
use sightline_settings::{Setting, Settings};

use crate::tool::{Effect, Tool};

pub const TOOLSETS: Setting =
    Setting::new("SIGHTLINE_TOOLSETS", "The toolsets offered, or `all`. Default: all but `knowledge-advanced`.");

const DEFAULT: [&str; 6] = ["graph", "trace", "knowledge", "lsp", "lineai", "registry"];
const ADVANCED: &str = "knowledge-advanced";
/// Agents ignore long tool lists, so `lean` offers only these.
const LEAN: [&str; 5] = ["explore", "impact", "search", "read_file", "get_diagnostics"];

pub(crate) fn all(settings: &Settings) -> anyhow::Result<Vec<Tool>> {
    let sets = [
        ("graph", in_turns(insight::tools())),
        ("graph", in_turns(graph::tools())),
        ("trace", trace::tools()),
        ("knowledge", in_turns(search::tools())),
        ("knowledge", knowledge::tools()),
        ("lsp", lsp::tools(settings)?),
        ("lineai", lineai::tools()),
        ("registry", registry::tools()),
        (ADVANCED, knowledge::advanced_tools()),
    ];
    let mut all = Vec::new();
    for (toolset, tools) in sets {
        for mut tool in tools {
            tool.toolset = toolset;
            all.push(tool);
        }
    }
    Ok(all)
}

fn in_turns(mut tools: Vec<Tool>) -> Vec<Tool> {
    tools.iter_mut().for_each(|tool| tool.takes_turns = tool.effect == Effect::Reads);
    tools
}

/// The toolsets that one client sees.
#[derive(Clone, Debug)]
pub struct Selection(Vec<String>);

impl Selection {
    /// From a comma-separated list, or else from the settings.
    pub fn new(list: Option<&str>, settings: &Settings) -> Result<Selection, Status> {
        let names = list.or(settings.get(TOOLSETS)).unwrap_or_default().split(',').map(str::trim);
        let mut names: Vec<&str> = names.filter(|name| !name.is_empty()).collect();
        if names.is_empty() {
            names.extend(DEFAULT);
            names.extend(knowledge::advanced_by_default(settings).then_some(ADVANCED));
        }
        let known = [DEFAULT.as_slice(), &[ADVANCED, "lean", "all"]].concat();
        match names.iter().find(|name| !known.contains(name)) {
            Some(unknown) => Err(Status::invalid_argument(format!(
                "there is no toolset `{unknown}`; choose from {}",
                known.join(", ")
            ))),
            None => Ok(Selection(names.into_iter().map(str::to_owned).collect())),
        }
    }

    pub fn has(&self, toolset: &str) -> bool {
        self.0.iter().any(|name| name == toolset || name == "all")
    }

    pub fn includes(&self, tool: &Tool) -> bool {
        self.has(tool.toolset) || self.has("lean") && LEAN.contains(&tool.name.as_str())
    }
}
