//! The headers in which streamable HTTP repeats parts of a message.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

pub fn of_message(version: &str, is_new_era: bool, message: &Value) -> HeaderMap {
    let mut headers = HeaderMap::new();
    put(&mut headers, "mcp-protocol-version", Some(version).filter(|version| !version.is_empty()));
    if is_new_era {
        put(&mut headers, "mcp-method", message["method"].as_str());
        put(&mut headers, "mcp-name", message["params"]["name"].as_str());
    }
    headers
}

/// One for each argument that the schema marks with `x-mcp-header`, however deep.
pub fn of_arguments(schema: &Value, arguments: &Value) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        match (&arguments[key], property["x-mcp-header"].as_str().map(|name| format!("mcp-param-{name}"))) {
            (nested @ Value::Object(_), _) => headers.extend(of_arguments(property, nested)),
            (Value::String(text), Some(name)) => put(&mut headers, &name, Some(text)),
            (plain @ (Value::Bool(_) | Value::Number(_)), Some(name)) => {
                put(&mut headers, &name, Some(&plain.to_string()))
            }
            _ => {}
        }
    }
    headers
}

fn put(headers: &mut HeaderMap, name: &str, value: Option<&str>) {
    let Some(value) = value else { return };
    let is_plain = value.trim() == value
        && value.bytes().all(|byte| (0x20..0x7f).contains(&byte))
        && !value.starts_with("=?base64?");
    let value = if is_plain { value.to_owned() } else { format!("=?base64?{}?=", STANDARD.encode(value)) };
    if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
        let _ = headers.try_insert(name, value);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn marked_arguments_become_headers() {
        let marked = |name| json!({ "x-mcp-header": name });
        let schema = json!({ "properties": { "a": marked("Region"), "b": { "properties": { "c": marked("Size") } }, "d": marked("Unset") } });
        let headers = super::of_arguments(&schema, &json!({ "a": "é", "b": { "c": 3 } }));
        assert_eq!(headers.len(), 2);
        assert_eq!([&headers["mcp-param-region"], &headers["mcp-param-size"]], ["=?base64?w6k=?=", "3"]);
    }
}
