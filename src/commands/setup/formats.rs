//! Puts Sightline's part into a JSON, TOML or Markdown text, and leaves the rest as it is written.

use anyhow::{Context, Result, bail};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table};

const SERVER: &str = "sightline";
const STDIO_KEYS: &[&str] = &["command", "args", "env", "envFile", "env_vars", "cwd"];
const HTTP_KEYS: &[&str] = &["url", "serverUrl", "headers", "http_headers", "env_http_headers", "bearer_token_env_var"];
const NAMES_PER_LINE: usize = 4;
const SECTION_START: &str = "<!-- sightline:start -->";
const SECTION_END: &str = "<!-- sightline:end -->";

/// The keys of the other transport, which clients refuse beside those of `entry`.
fn conflicting_keys(entry: &Value) -> &'static [&'static str] {
    if entry["command"].is_null() { STDIO_KEYS } else { HTTP_KEYS }
}

fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// `input` joins VS Code's list of prompts.
pub fn json_with_server(text: &str, list: &str, entry: &Value, input: Option<&Value>) -> Result<String> {
    // Some clients take comments and trailing commas. None takes the rest, so a file with those is broken already.
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let document = CstRootNode::parse(text, &options).context("it is not valid JSON")?;
    let root = document.object_value_or_create().context("it is not a JSON object")?;
    let server = object_in(&object_in(&root, list)?, SERVER)?;
    conflicting_keys(entry).iter().filter_map(|key| server.get(key)).for_each(|property| property.remove());
    let is_switched = |kind: Value| (kind == "stdio") == entry["command"].is_null();
    if let Some(kind) = server.get("type").filter(|kind| kind.to_serde_value().is_some_and(is_switched)) {
        kind.remove();
    }
    merge(&server, entry)?;
    if let Some(input) = input {
        let inputs = root.array_value_or_create("inputs").context("`inputs` is not a list")?;
        if !inputs.elements().iter().filter_map(|known| known.to_serde_value()).any(|known| known["id"] == input["id"])
        {
            inputs.append(json_input(input));
        }
    }
    Ok(document.to_string())
}

fn object_in(parent: &CstObject, key: &str) -> Result<CstObject> {
    if parent.properties().iter().filter(|property| property.decoded_name().as_deref() == Some(key)).count() > 1 {
        bail!("it has `{key}` twice; keep one");
    }
    if let Some(empty) = parent.get(key).filter(|property| property.to_serde_value() == Some(Value::Null)) {
        return Ok(empty.object_value_or_set());
    }
    parent.object_value_or_create(key).with_context(|| format!("`{key}` is not an object"))
}

fn merge(object: &CstObject, wanted: &Value) -> Result<()> {
    for (key, value) in fields(wanted) {
        match object.get(key) {
            _ if value.is_object() => merge(&object_in(object, key)?, value)?,
            Some(property) if property.to_serde_value().as_ref() == Some(value) => {}
            Some(property) => property.set_value(json_input(value)),
            None => _ = object.append(key, json_input(value)),
        }
    }
    Ok(())
}

fn json_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(truth) => CstInputValue::Bool(*truth),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(json_input).collect()),
        Value::Object(_) => {
            CstInputValue::Object(fields(value).map(|(key, value)| (key.clone(), json_input(value))).collect())
        }
    }
}

/// `entry` holds strings and lists of strings.
pub fn toml_with_server(text: &str, entry: &Value) -> Result<String> {
    let mut document: DocumentMut = text.parse().context("it is not valid TOML")?;
    let mut headless = Table::new();
    headless.set_implicit(true);
    let servers = document.entry("mcp_servers").or_insert(Item::Table(headless));
    let empty =
        if servers.is_inline_table() { toml_edit::value(toml_edit::InlineTable::new()) } else { toml_edit::table() };
    let servers = servers.as_table_like_mut().context("`mcp_servers` is not a table")?;
    let server = servers.entry(SERVER).or_insert(empty).as_table_like_mut();
    let server = server.with_context(|| format!("`mcp_servers.{SERVER}` is not a table"))?;
    conflicting_keys(entry).iter().for_each(|key| _ = server.remove(key));
    for (key, wanted) in fields(entry) {
        if key == "env_vars" {
            let names = server.entry(key).or_insert(toml_edit::value(toml_edit::Array::new())).as_array_mut();
            add_names(names.context("`env_vars` is not a list")?, wanted);
            continue;
        }
        let mut new: toml_edit::Value = match wanted.as_array() {
            Some(items) => items.iter().filter_map(Value::as_str).collect(),
            None => wanted.as_str().unwrap_or_default().into(),
        };
        match server.get_mut(key).and_then(Item::as_value_mut) {
            Some(old) if toml_as_json(old) == *wanted => {}
            Some(old) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            None => _ = server.insert(key, Item::Value(new)),
        }
    }
    Ok(document.to_string())
}

/// Keeps the user's own names, and puts a few of ours on each line.
fn add_names(names: &mut toml_edit::Array, wanted: &Value) {
    let mut missing: Vec<&str> = wanted.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    missing.retain(|name| names.iter().all(|known| known.as_str() != Some(name)));
    for (at, name) in missing.into_iter().enumerate() {
        let before = if at % NAMES_PER_LINE == 0 { "\n  " } else { " " };
        names.push_formatted(toml_edit::Value::from(name).decorated(before, ""));
    }
}

fn toml_as_json(value: &toml_edit::Value) -> Value {
    value.as_array().map_or_else(|| value.as_str().into(), |items| items.iter().map(toml_as_json).collect())
}

/// Markdown with `body` between Sightline's marks, at the end unless it has them already.
pub fn with_section(text: &str, body: &str) -> Result<String> {
    let section = format!("{SECTION_START}\n{body}{SECTION_END}");
    let Some((before, rest)) = text.split_once(SECTION_START) else {
        let gap = match text {
            _ if text.is_empty() || text.ends_with("\n\n") => "",
            _ if text.ends_with('\n') => "\n",
            _ => "\n\n",
        };
        return Ok(format!("{text}{gap}{section}\n"));
    };
    let (_, after) = rest.split_once(SECTION_END).with_context(|| format!("`{SECTION_END}` is missing"))?;
    Ok(format!("{before}{section}{after}"))
}
