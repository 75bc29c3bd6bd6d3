//! Prompts, tools and resources that users add for a language, in `extensions/<language>.json` of the config folder.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use sightline_settings::Settings;

use crate::tool::{Kind, Parameter};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Extension {
    #[serde(skip)]
    pub language: String,
    pub prompts: Vec<ExtensionPrompt>,
    pub tools: Vec<ExtensionTool>,
    pub resources: Vec<ExtensionResource>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExtensionPrompt {
    pub name: String,
    pub description: String,
    /// `{name}` stands for an argument.
    pub text: String,
    #[serde(default)]
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExtensionTool {
    pub name: String,
    pub description: String,
    pub method: String,
    /// The strings `$uri`, `$position` and `$name`, for an argument, are replaced.
    #[serde(default = "at_position")]
    params: Value,
    #[serde(default)]
    pub arguments: Vec<Argument>,
    #[serde(default)]
    pub read_only: bool,
}

/// One of the extension's tools, read by URI.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExtensionResource {
    pub name: String,
    pub description: String,
    pub tool: String,
    #[serde(default)]
    pub subscribe: bool,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Argument {
    pub name: String,
    pub description: String,
    #[serde(default, rename = "type")]
    kind: ArgumentKind,
    #[serde(default)]
    pub required: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ArgumentKind {
    #[default]
    String,
    Integer,
    Boolean,
    Object,
}

fn at_position() -> Value {
    json!({ "textDocument": { "uri": "$uri" }, "position": "$position" })
}

impl Argument {
    pub fn parameter(&self) -> Parameter {
        let kind = match self.kind {
            ArgumentKind::String => Kind::String,
            ArgumentKind::Integer => Kind::Integer,
            ArgumentKind::Boolean => Kind::Boolean,
            ArgumentKind::Object => Kind::Object,
        };
        Parameter { required: self.required, ..Parameter::optional(&self.name, kind, &self.description) }
    }
}

impl ExtensionTool {
    pub fn takes_position(&self) -> bool {
        self.params.to_string().contains("\"$position\"")
    }

    pub fn params_for(&self, given: &Map<String, Value>) -> Value {
        let mut params = self.params.clone();
        let mut unvisited = vec![&mut params];
        while let Some(value) = unvisited.pop() {
            let name = value.as_str().and_then(|text| text.strip_prefix('$'));
            match (self.arguments.iter().find(|argument| Some(argument.name.as_str()) == name), value) {
                (Some(argument), value) => *value = given.get(&argument.name).cloned().unwrap_or_default(),
                (_, Value::Array(items)) => unvisited.extend(items),
                (_, Value::Object(fields)) => unvisited.extend(fields.values_mut()),
                _ => {}
            }
        }
        params
    }
}

/// The shipped extensions and the user's, by language. The user's replaces a shipped one of the same name.
pub fn load(settings: &Settings) -> Result<Vec<Extension>> {
    let mut all = BTreeMap::from([("haskell".to_owned(), parse("haskell", include_str!("haskell.json"))?)]);
    let folder = settings.config_folder().join("extensions");
    let entries = match std::fs::read_dir(&folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        entries => Some(entries.with_context(|| format!("cannot read {}", folder.display()))?),
    };
    for entry in entries.into_iter().flatten() {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some(language) = name.strip_suffix(".json").filter(|_| !name.starts_with('.')) {
            let text = std::fs::read_to_string(&path).context("it must be readable, and saved as UTF-8");
            let extension = text.and_then(|text| parse(language, &text));
            all.insert(language.to_owned(), extension.with_context(|| format!("cannot use {}", path.display()))?);
        }
    }
    Ok(all.into_values().collect())
}

fn parse(language: &str, text: &str) -> Result<Extension> {
    let extension: Extension = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
    let names = (extension.tools.iter().map(|tool| ("tool", tool.name.as_str())))
        .chain(extension.prompts.iter().map(|prompt| ("prompt", prompt.name.as_str())))
        .chain(extension.resources.iter().map(|resource| ("resource", resource.name.as_str())));
    let mut seen = BTreeSet::new();
    for (kind, name) in names.chain([("language", language)]) {
        // A resource's name becomes a URI scheme, which has no underscore.
        let marks = if kind == "resource" { "-" } else { "-_" };
        let is_plain =
            !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || marks.contains(letter));
        ensure!(is_plain, "the {kind} name `{name}` may hold only letters, digits and `{marks}`");
        ensure!(seen.insert((kind, name)), "there are two {kind}s named `{name}`");
    }
    for ExtensionResource { name, tool, .. } in &extension.resources {
        ensure!(seen.contains(&("tool", tool)), "the resource `{name}` needs a tool `{tool}` in the same file");
    }
    Ok(Extension { language: language.to_owned(), ..extension })
}
