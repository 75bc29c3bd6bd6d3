//! What a tool answers.

use serde::Serialize;
use serde_json::{Value, json};
use sightline_proto::{OrInternal, Status, error_code};

/// The most text that an answer holds by default, in bytes.
pub const TEXT_BUDGET: usize = 24_000;

/// The one key of a structured result that is another server's whole result.
const UPSTREAM_RESULT: &str = "upstream_result";

#[derive(Debug, Default)]
pub struct Reply {
    /// One text block each.
    pub texts: Vec<String>,
    pub structured: Option<Value>,
    pub is_error: bool,
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Reply {
        Reply { texts: vec![text.into()], ..Reply::default() }
    }

    /// An object, both as compact JSON text and as structured content.
    pub fn object(value: impl Serialize) -> Result<Reply, Status> {
        let value = serde_json::to_value(value).or_internal("write the answer")?;
        Ok(Reply { texts: vec![value.to_string()], structured: Some(value), is_error: false })
    }

    /// Text for the model, with the same facts as data beside it.
    pub fn with_structured(self, value: impl Serialize) -> Result<Reply, Status> {
        Ok(Reply { structured: Some(serde_json::to_value(value).or_internal("write the answer")?), ..self })
    }

    /// Another server's tool result. MCP clients get it as it is; the text is for the command line.
    pub fn relay(result: Value) -> Reply {
        let as_text = |block: &Value| match block["text"].as_str() {
            Some(text) => text.to_owned(),
            None => format!("[{}]", block["type"].as_str().unwrap_or("content")),
        };
        let texts = result["content"].as_array().into_iter().flatten().map(as_text).collect();
        Reply {
            texts,
            is_error: result["isError"] == true,
            structured: Some(Value::from_iter([(UPSTREAM_RESULT, result)])),
        }
    }

    /// What [`Reply::relay`] was given.
    pub fn take_relayed(&mut self) -> Option<Value> {
        self.structured.as_mut()?.as_object_mut().filter(|keys| keys.len() == 1)?.remove(UPSTREAM_RESULT)
    }

    /// `ok`, one of our error codes, or `tool_error` for a failure that the tool describes in its own way.
    pub fn outcome(&self) -> &'static str {
        let code = self.structured.as_ref().and_then(|error| error["code"].as_str());
        let mut known = (0..=16).map(|number| error_code(number.into()));
        if self.is_error { known.find(|known| Some(*known) == code).unwrap_or("tool_error") } else { "ok" }
    }

    pub fn failed(self) -> Reply {
        Reply { is_error: true, ..self }
    }
}

impl From<Status> for Reply {
    fn from(status: Status) -> Reply {
        let error = json!({ "error": status.message(), "code": error_code(status.code()) });
        Reply { texts: vec![error.to_string()], structured: Some(error), is_error: true }
    }
}
