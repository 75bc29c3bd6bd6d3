//! A tool's parameters: one declaration gives both the schema and the check.

use serde_json::{Value, json};
use sightline_proto::Status;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    String,
    Integer,
    Number,
    Boolean,
    Object,
    Array(Box<Kind>),
}

impl Kind {
    pub fn strings() -> Kind {
        Kind::Array(Box::new(Kind::String))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Kind::String => "string",
            Kind::Integer => "integer",
            Kind::Number => "number",
            Kind::Boolean => "boolean",
            Kind::Object => "object",
            Kind::Array(_) => "array",
        }
    }

    fn schema(&self) -> Value {
        match self {
            Kind::Array(item) => json!({ "type": "array", "items": item.schema() }),
            other => json!({ "type": other.name() }),
        }
    }

    /// Also takes what models often send instead: JSON inside a string, `2.0` for `2`, one item for a list.
    fn coerce(&self, value: Value) -> Option<Value> {
        match (self, value) {
            (Kind::String, value @ Value::String(_))
            | (Kind::Number, value @ Value::Number(_))
            | (Kind::Boolean, value @ Value::Bool(_))
            | (Kind::Object, value @ Value::Object(_)) => Some(value),
            (Kind::Integer, Value::Number(number)) => number
                .as_i64()
                .or_else(|| number.as_f64().filter(|real| real.fract() == 0.0).map(|real| real as i64))
                .map(Value::from),
            (Kind::Array(item), Value::Array(items)) => items.into_iter().map(|value| item.coerce(value)).collect(),
            (Kind::Array(item), Value::String(text)) if !text.starts_with('[') => {
                Some(json!([item.coerce(text.into())?]))
            }
            (_, Value::String(text)) => serde_json::from_str(&text)
                .ok()
                .filter(|value: &Value| !value.is_string())
                .and_then(|value| self.coerce(value)),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub kind: Kind,
    pub description: String,
    pub required: bool,
    pub default: Option<Value>,
    pub choices: Vec<&'static str>,
}

impl Parameter {
    pub fn optional(name: impl Into<String>, kind: Kind, description: impl Into<String>) -> Parameter {
        Parameter {
            name: name.into(),
            kind,
            description: description.into(),
            required: false,
            default: None,
            choices: Vec::new(),
        }
    }

    pub fn required(name: impl Into<String>, kind: Kind, description: impl Into<String>) -> Parameter {
        Parameter { required: true, ..Parameter::optional(name, kind, description) }
    }

    /// The value used when the argument is left out.
    pub fn or(self, default: impl Into<Value>) -> Parameter {
        Parameter { default: Some(default.into()), ..self }
    }

    pub fn one_of(self, choices: &[&'static str]) -> Parameter {
        Parameter { choices: choices.to_vec(), ..self }
    }

    pub fn source_name() -> Parameter {
        Parameter::optional("source_name", Kind::String, "Which source, if the workspace has several.")
    }

    pub fn cursor() -> Parameter {
        Parameter::optional("cursor", Kind::String, "From the previous page.")
    }

    pub(super) fn schema(&self) -> Value {
        let mut schema = self.kind.schema();
        schema["description"] = json!(self.description);
        if let Some(default) = &self.default {
            schema["default"] = default.clone();
        }
        if !self.choices.is_empty() {
            schema["enum"] = json!(self.choices);
        }
        schema
    }

    pub(super) fn check(&self, given: Option<Value>) -> Result<Option<Value>, Status> {
        let refuse = |why: String| Status::invalid_argument(format!("`{}` {why}", self.name));
        let Some(given) = given else {
            return if self.required { Err(refuse("is required".to_owned())) } else { Ok(self.default.clone()) };
        };
        let value = self.kind.coerce(given).ok_or_else(|| refuse(format!("must be of type {}", self.kind.name())))?;
        if !self.choices.is_empty() && !self.choices.iter().any(|choice| value == *choice) {
            return Err(refuse(format!("must be one of {}", self.choices.join(", "))));
        }
        Ok(Some(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(kind: Kind, value: Value) -> Result<Value, String> {
        let checked = Parameter::required("x", kind, "").check(Some(value));
        checked.map(Option::unwrap).map_err(|error| error.message().to_owned())
    }

    #[test]
    fn near_misses_are_taken_and_wrong_types_are_named() {
        assert_eq!(check(Kind::Integer, json!("2")), Ok(json!(2)));
        assert_eq!(check(Kind::Integer, json!(2.0)), Ok(json!(2)));
        assert_eq!(check(Kind::strings(), json!("a")), Ok(json!(["a"])));
        assert_eq!(check(Kind::strings(), json!("[\"a\"]")), Ok(json!(["a"])));
        assert_eq!(check(Kind::Integer, json!(2.5)), Err("`x` must be of type integer".to_owned()));
        assert_eq!(check(Kind::strings(), json!([1])), Err("`x` must be of type array".to_owned()));
    }
}
