//! Project files that say where imports lead. Their facts are settings, which the languages' rules read.

use serde_json::Value;

use crate::facts::{Builder, Facts};
use crate::paths::file_name;
use crate::{ExtractError, Language, Rules};

pub struct Config {
    name: &'static str,
    reads: fn(&str) -> bool,
    parse: fn(&str) -> Option<Value>,
    /// The settings that are kept, by how their keys start.
    kept: &'static [&'static str],
    /// The setting that names the package, by which [`Config::key`] finds the file.
    named_by: &'static str,
}

pub static NODE_PROJECT: Config = Config {
    name: "node-project",
    reads: is_node_project,
    parse: |text| jsonc_parser::parse_to_serde_value(text, &jsonc_parser::ParseOptions::default()).ok(),
    kept: &[
        "name",
        "main",
        "module",
        "source",
        "types",
        "exports",
        "imports",
        "extends",
        "references",
        "compilerOptions",
    ],
    named_by: "name",
};

pub static GO_MODULE: Config = Config {
    name: "go-module",
    reads: |path| file_name(path) == "go.mod",
    parse: |text| {
        let path = text.lines().find_map(|line| line.trim().strip_prefix("module")?.split_whitespace().next())?;
        Some(serde_json::json!({ "module": path.trim_matches('"') }))
    },
    kept: &["module"],
    named_by: "module",
};

pub static GO_WORKSPACE: Config = Config {
    name: "go-workspace",
    reads: |path| file_name(path) == "go.work",
    parse: |text| {
        let (mut folders, mut in_block) = (Vec::new(), false);
        for line in text.lines().filter_map(|line| line.split("//").next()).map(str::trim) {
            let rest = line.strip_prefix("use").filter(|rest| rest.starts_with([' ', '\t', '('])).map(str::trim);
            let listed = rest.or(in_block.then_some(line));
            in_block = (in_block || rest.is_some_and(|rest| rest.starts_with('('))) && !line.ends_with(')');
            folders.extend(listed.map(|it| it.trim_matches(['(', ')', '"', '`', ' '])).filter(|it| !it.is_empty()));
        }
        Some(serde_json::json!({ "use": folders }))
    },
    kept: &["use"],
    named_by: "",
};

pub static CARGO_MANIFEST: Config = Config {
    name: "cargo-manifest",
    reads: |path| file_name(path) == "Cargo.toml",
    parse: |text| {
        let mut manifest: Value = toml::from_str(text).ok()?;
        let name = manifest["lib"]["name"].as_str().or(manifest["package"]["name"].as_str());
        manifest["crate"] = name.map(|name| name.replace('-', "_")).into();
        Some(manifest)
    },
    kept: &["crate", "lib.path", "dependencies"],
    named_by: "crate",
};

/// A configuration that others extend may have any name, so the usual ones and the usual folders count.
fn is_node_project(path: &str) -> bool {
    let is_marked = |name: &str| {
        ["tsconfig", "jsconfig", "ts-config", "typescript-config", "config-typescript"]
            .iter()
            .any(|it| name.contains(it))
    };
    let mut names = path.rsplit('/');
    let (name, folder) = (names.next().unwrap_or(path), names.next().unwrap_or_default());
    name.ends_with(".json")
        && (name == "package.json"
            || name == "base.json" && (folder.is_empty() || folder.contains("config"))
            || folder == "typescript" && path.contains("tooling/")
            || is_marked(name)
            || is_marked(folder))
}

impl Config {
    pub fn key(&self, package: &str) -> String {
        [self.name, ":", package].concat()
    }

    fn flatten(&self, key: &str, value: &Value, facts: &mut Builder) {
        match value {
            Value::String(text) if self.kept.iter().any(|start| key.starts_with(start)) => facts.set(key, text),
            Value::Array(items) => items.iter().for_each(|item| self.flatten(key, item, facts)),
            Value::Object(entries) => {
                let dot = if key.is_empty() { "" } else { "." };
                // The mark keeps a key such as `./a.js` apart from the conditions below it.
                let mark = if matches!(key, "exports" | "imports") { "|" } else { "" };
                entries.iter().for_each(|(name, value)| self.flatten(&[key, dot, name, mark].concat(), value, facts));
            }
            _ => {}
        }
    }
}

impl Language for Config {
    fn name(&self) -> &'static str {
        self.name
    }

    fn version(&self) -> u32 {
        2
    }

    fn reads(&self, path: &str) -> bool {
        (self.reads)(path)
    }

    fn extract(&self, bytes: &[u8]) -> Result<Facts, ExtractError> {
        let text = self.text(bytes);
        let mut facts = Builder::new(&text);
        match (self.parse)(&text) {
            Some(value) => self.flatten("", &value, &mut facts),
            None => {
                return Err(ExtractError::Malformed(
                    "it is not valid, so imports that rely on it are not resolved".into(),
                ));
            }
        }
        Ok(facts.finish())
    }

    fn rules(&self) -> &'static dyn Rules {
        &ConfigRules
    }
}

struct ConfigRules;

impl Rules for ConfigRules {
    fn provides(&self, path: &str, facts: &Facts) -> Vec<String> {
        let configs = [&NODE_PROJECT, &GO_MODULE, &CARGO_MANIFEST].into_iter().filter(|config| config.reads(path));
        configs.filter_map(|config| Some(config.key(facts.setting(config.named_by)?))).collect()
    }
}
