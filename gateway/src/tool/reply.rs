//! What a tool answers.

use serde::Serialize;
use serde_json::{Value, json};
use sightline_proto::{OrInternal, Status, error_code};

/// The most text that an answer holds by default, in bytes.
pub const TEXT_BUDGET: usize = 24_000;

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
