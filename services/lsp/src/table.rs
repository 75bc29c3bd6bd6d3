//! Which language server handles which files.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use sightline_proto::Status;
use sightline_settings::Settings;

use crate::environment::Discovery;
use crate::{ONLY_SERVER, Result};

pub const FILE: &str = "language-servers.toml";

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Entry {
    #[serde(skip)]
    pub name: String,
    pub command: Vec<String>,
    /// Added to the command if the program's `--help` lists them, as older versions refuse to start with them.
    pub optional_arguments: Vec<String>,
    pub discover: Option<Discovery>,
    pub install: String,
    /// LSP language ids, each with its file extensions.
    pub languages: BTreeMap<String, Vec<String>>,
    pub env: BTreeMap<String, String>,
    #[serde(rename = "initializationOptions", alias = "initialization_options")]
    pub initialization_options: Value,
    /// More initialization options, by language, for a project that has only that one of the server's languages.
    pub options_if_only: BTreeMap<String, serde_json::Map<String, Value>>,
    pub settings: Value,
    /// The server may know only open files, so those that mention a name are opened before a search for it.
    pub open_mentions: bool,
    /// Commands that only propose edits, and so may run for a preview.
    pub edit_commands: Vec<String>,
    /// Unset means on.
    pub enabled: Option<bool>,
}

impl Entry {
    /// The initialization options for a project in which the server has these files.
    pub fn options_for(&self, files: &[PathBuf]) -> Value {
        let mut options = self.initialization_options.clone();
        for (language, added) in &self.options_if_only {
            // Later extensions, such as `h`, may be shared with another language and prove nothing.
            let main = self.languages.get(language).and_then(|extensions| extensions.first());
            let has_main =
                files.iter().any(|path| path.extension().and_then(|own| own.to_str()) == main.map(|main| &**main));
            if has_main && files.iter().all(|path| self.language_of(path) == Some(language)) {
                let own = options.as_object().cloned().unwrap_or_default();
                options = added.clone().into_iter().chain(own).collect();
            }
        }
        options
    }

    pub fn language_of(&self, path: &Path) -> Option<&str> {
        let extension = path.extension()?.to_str()?;
        let is_listed = |known: &String| known.trim_start_matches('.').eq_ignore_ascii_case(extension);
        self.languages.iter().find(|(_, known)| known.iter().any(is_listed)).map(|(id, _)| id.as_str())
    }
}

pub struct Table {
    /// The user's own come first.
    entries: Vec<Arc<Entry>>,
    /// Set when the one entry takes every file, as this language unless its extension says otherwise.
    only_language: Option<String>,
}

impl Table {
    pub fn load(settings: &Settings) -> anyhow::Result<Table> {
        let path = settings.config_folder().join(FILE);
        let text = match std::fs::read(&path) {
            Ok(bytes) => sightline_syntax::text::decode_unicode(&bytes)
                .with_context(|| format!("cannot use {}", path.display()))?
                .into_owned(),
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            Err(error) => return Err(error).with_context(|| format!("cannot read {}", path.display())),
        };
        let table = Table::parse(&text).with_context(|| format!("cannot use {}", path.display()))?;
        match settings.get(ONLY_SERVER) {
            Some(words) => table.narrowed(words).with_context(|| format!("{} is invalid", ONLY_SERVER.name)),
            None => Ok(table),
        }
    }

    fn parse(text: &str) -> anyhow::Result<Table> {
        let own: toml::Table = text.parse()?;
        let mut all: toml::Table = include_str!("servers.toml").parse()?;
        overlay(&mut all, own.clone());
        let mut entries = Vec::new();
        for (name, value) in all {
            let entry: Entry = value.try_into().with_context(|| format!("in [{name}]"))?;
            ensure!(!entry.command.is_empty(), "[{name}] needs a `command`, such as [\"server\", \"--stdio\"]");
            ensure!(!entry.languages.is_empty(), "[{name}] needs `languages`, such as {{ zig = [\"zig\"] }}");
            entries.push(Arc::new(Entry { name, ..entry }));
        }
        entries.sort_by_key(|entry| !own.contains_key(&entry.name));
        Ok(Table { entries, only_language: None })
    }

    fn narrowed(self, words: &str) -> anyhow::Result<Table> {
        let words: Vec<String> = serde_json::from_str(words)?;
        let [language, _, ..] = words.as_slice() else { bail!("give a language id and a program") };
        let known = self.entries.iter().find(|entry| entry.languages.contains_key(language));
        let known = known.map(|entry| Entry::clone(entry)).unwrap_or_default();
        // What is discovered suits the known program, and not another server of the language.
        let is_known = known.command.first().is_some_and(|program| Path::new(&words[1]).ends_with(program));
        let discover = known.discover.filter(|_| is_known);
        let entry = Entry { name: language.clone(), command: words[1..].to_vec(), enabled: None, discover, ..known };
        Ok(Table { entries: vec![Arc::new(entry)], only_language: Some(language.clone()) })
    }

    pub fn only(&self) -> Option<&Arc<Entry>> {
        self.only_language.as_ref().and(self.entries.first())
    }

    pub fn by_extension(&self, path: &Path) -> Option<&Arc<Entry>> {
        self.entries.iter().find(|entry| entry.language_of(path).is_some())
    }

    /// The server for a file, and the language id to open it under.
    pub fn choose(&self, path: &Path, language_id: &str) -> Result<(Arc<Entry>, String)> {
        let named = self.entries.iter().find(|entry| entry.languages.contains_key(language_id));
        let entry = self.only().or(named).or_else(|| self.by_extension(path)).ok_or_else(|| {
            let name = path.file_name().unwrap_or_default().display();
            Status::failed_precondition(format!(
                "no language server is known for {name}; pass `language_id`, or add one to {FILE} in the config folder"
            ))
        })?;
        // The extension is the better witness: `typescript` is often passed for a .tsx file.
        let given = Some(language_id).filter(|id| !id.is_empty()).or(self.only_language.as_deref());
        let language = entry.language_of(path).filter(|_| language_id != "cpp").or(given).unwrap_or_default();
        Ok((entry.clone(), language.to_owned()))
    }
}

fn overlay(base: &mut toml::Table, top: toml::Table) {
    for (key, value) in top {
        match (base.get_mut(&key), value) {
            (Some(toml::Value::Table(base)), toml::Value::Table(top)) => overlay(base, top),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_entries_extend_and_win() {
        let own = "[rust]\ncommand = ['ra']\n[ty]\ncommand = ['ty', 'server']\nlanguages.python = ['.py']";
        let table = Table::parse(own).unwrap();
        let chosen = |path: &str, id| table.choose(path.as_ref(), id).unwrap();
        assert_eq!(chosen("a.py", "").0.name, "ty");
        assert_eq!(chosen("a.tsx", "typescript").1, "typescriptreact");
        let rust = chosen("script", "rust").0;
        assert_eq!(rust.command, ["ra"]);
        assert_eq!(rust.initialization_options["procMacro"]["enable"], false);
        assert!(format!("{:#}", Table::parse("[go]\ncomand = []").err().unwrap()).contains("comand"));
    }
}
