//! How a tool is declared. Nothing here knows rmcp, so the command line calls tools just as MCP does.

mod paging;
mod parameter;
mod reply;
mod results;

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
pub(crate) use paging::Pager;
pub use parameter::{Kind, Parameter};
pub use reply::{Form, Reply, compact};
pub use results::Results;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use sightline_bus::Channel;
use sightline_proto::{Caller, Status};

use crate::Gateway;

type Handler = Arc<dyn Fn(Call) -> BoxFuture<'static, Result<Reply, Status>> + Send + Sync>;

/// What calling a tool may do, for its annotations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// Reads from a system outside Sightline.
    ReadsOutside,
    /// Changes only Sightline's own state, and repeating it changes nothing more.
    Updates,
    /// May overwrite the user's files or data.
    Overwrites,
    /// Runs code or another server's tool, which could do anything.
    Runs,
}

pub struct Tool {
    pub name: String,
    pub description: String,
    pub toolset: &'static str,
    pub effect: Effect,
    pub parameters: Vec<Parameter>,
    /// It only reads the indexes, and so waits for its workspace's turn.
    pub(crate) takes_turns: bool,
    handler: Handler,
    /// Whether a call with these arguments may be made again, for its next page.
    is_repeatable: fn(&Map<String, Value>) -> bool,
    /// Where to find the rest of a long answer, when it may not.
    instead_of_repeating: &'static str,
}

impl Tool {
    pub fn new<F, Answer>(name: impl Into<String>, effect: Effect, description: impl Into<String>, handler: F) -> Tool
    where
        F: Fn(Call) -> Answer + Send + Sync + 'static,
        Answer: Future<Output = Result<Reply, Status>> + Send + 'static,
    {
        let handler: Handler = Arc::new(move |call| handler(call).boxed());
        let only_reads = matches!(effect, Effect::Reads | Effect::ReadsOutside);
        Tool {
            name: name.into(),
            description: description.into(),
            toolset: "",
            effect,
            parameters: only_reads.then(Parameter::cursor).into_iter().collect(),
            takes_turns: false,
            handler,
            is_repeatable: if only_reads { |_| true } else { |_| false },
            instead_of_repeating: "",
        }
    }

    pub fn with(mut self, parameters: impl IntoIterator<Item = Parameter>) -> Tool {
        self.parameters.extend(parameters);
        self.parameters.sort_by_key(|parameter| parameter.name == "cursor");
        self
    }

    /// For a tool that changes things: the calls that do not, such as previews, can have further pages.
    pub fn repeatable_if(self, is_repeatable: fn(&Map<String, Value>) -> bool) -> Tool {
        Tool { is_repeatable, ..self }.with([Parameter::cursor()])
    }

    /// Says where the rest of a long answer is, when the call is not safe to repeat.
    pub fn instead_of_repeating(self, advice: &'static str) -> Tool {
        Tool { instead_of_repeating: advice, ..self }
    }

    /// One plain `type` for each property, and no `anyOf` or `$ref`: some clients refuse anything more.
    pub fn input_schema(&self) -> Map<String, Value> {
        let properties = self.parameters.iter().map(|parameter| (parameter.name.clone(), parameter.schema()));
        let required: Vec<&str> = self
            .parameters
            .iter()
            .filter(|parameter| parameter.required)
            .map(|parameter| parameter.name.as_str())
            .collect();
        let mut schema =
            Map::from_iter([("type".to_owned(), json!("object")), ("properties".to_owned(), properties.collect())]);
        schema.extend((!required.is_empty()).then(|| ("required".to_owned(), json!(required))));
        schema
    }

    /// Checks types, fills in defaults and drops nulls. Arguments that the tool does not declare pass through.
    pub(crate) fn check_arguments(&self, mut arguments: Map<String, Value>) -> Result<Map<String, Value>, Status> {
        arguments.retain(|_, value| !value.is_null());
        for parameter in &self.parameters {
            let checked = parameter.check(arguments.remove(&parameter.name))?;
            arguments.extend(checked.map(|value| (parameter.name.clone(), value)));
        }
        Ok(arguments)
    }

    pub(crate) async fn run(&self, call: Call) -> Result<Reply, Status> {
        (self.handler)(call).await
    }
}

/// One call of a tool, with its arguments checked.
pub struct Call {
    pub gateway: Gateway,
    pub caller: Caller,
    pub arguments: Map<String, Value>,
    pub results: Results,
}

impl Call {
    /// A transport for generated clients, speaking as the caller.
    pub fn channel(&self) -> Channel {
        self.gateway.bus.channel(&self.caller)
    }

    /// The arguments as a message whose fields have the same names.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Status> {
        T::deserialize(&self.arguments)
            .map_err(|error| Status::invalid_argument(format!("an argument is invalid: {error}")))
    }

    /// A string argument, or the empty string.
    pub fn text(&self, name: &str) -> &str {
        self.arguments.get(name).and_then(Value::as_str).unwrap_or_default()
    }

    /// Resolves a local caller's relative paths here, as the service may run in another folder.
    pub fn with_absolute_paths(mut self, names: &[&str]) -> Call {
        for name in names.iter().filter(|_| self.caller.local) {
            if let Ok(path) = std::path::absolute(self.text(name)) {
                self.arguments.insert((*name).to_owned(), json!(path.to_string_lossy()));
            }
        }
        self
    }
}
