//! What a tool answers.

use serde::Serialize;
use serde_json::{Value, json};
use sightline_proto::{OrInternal, Status, error_code};

use super::Results;

/// The one key of a structured result that is another server's whole result.
const UPSTREAM_RESULT: &str = "upstream_result";

/// What a reply's first text is, and so how it is cut into pages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    #[default]
    Text,
    /// JSON that has no place for keys of ours.
    Json,
    /// A JSON object, which can hold its own `next_cursor`.
    Object,
    /// Another server's words, which are never cut.
    Relayed,
}

#[derive(Debug, Default)]
pub struct Reply {
    /// One text block each: the answer, then any notes on it.
    pub texts: Vec<String>,
    pub structured: Option<Value>,
    pub is_error: bool,
    pub form: Form,
    /// The text was asked for by name or by size, so only a text-only client gets it in pages.
    pub is_whole: bool,
}

/// Several times as fast as `to_string`, which goes through a formatter.
pub fn compact(value: &Value) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Reply {
        Reply { texts: vec![text.into()], ..Reply::default() }
    }

    /// As compact JSON text alone.
    pub fn json(value: &Value) -> Reply {
        Reply { form: if value.is_object() { Form::Object } else { Form::Json }, ..Reply::text(compact(value)) }
    }

    /// An object, both as compact JSON text and as structured content.
    pub fn object(value: impl Serialize) -> Result<Reply, Status> {
        serde_json::to_value(value).or_internal("write the answer").map(Reply::from)
    }

    /// Markdown, with its facts as an object. That holds the Markdown too, for clients that pass on nothing else.
    pub fn markdown(text: String, mut facts: Value) -> Reply {
        facts["markdown"] = json!(text);
        Reply { structured: Some(facts), ..Reply::text(text) }
    }

    pub fn whole_if(self, is_whole: bool) -> Reply {
        Reply { is_whole, ..self }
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
            form: Form::Relayed,
            is_whole: true,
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

    /// Without structured content of ours, if the client takes only text.
    pub fn for_client(self, results: Results) -> Reply {
        let is_kept = results == Results::Structured || self.form == Form::Relayed;
        Reply { structured: self.structured.filter(|_| is_kept), ..self }
    }

    pub fn failed(self) -> Reply {
        Reply { is_error: true, ..self }
    }
}

/// As [`Reply::object`].
impl From<Value> for Reply {
    fn from(object: Value) -> Reply {
        let reply = Reply::json(&object);
        Reply { structured: Some(object), ..reply }
    }
}

impl From<Status> for Reply {
    fn from(status: Status) -> Reply {
        let error = json!({ "error": status.message(), "code": error_code(status.code()) });
        Reply::from(error).failed()
    }
}
