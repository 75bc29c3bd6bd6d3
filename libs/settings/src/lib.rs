//! Settings, looked up by variable name: flags first, then the environment, then `sightline.toml`.
//!
//! Each crate declares its own [`Setting`]s, so a misspelt key is refused and the reference is generated.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail};

#[derive(Debug, Clone, Copy)]
pub struct Setting {
    /// The variable's name. In the file it may also be written in lower case, without `SIGHTLINE_`.
    pub name: &'static str,
    pub default: Option<&'static str>,
    pub about: &'static str,
}

impl Setting {
    pub const fn new(name: &'static str, about: &'static str) -> Setting {
        Setting { name, default: None, about }
    }

    pub const fn or(self, default: &'static str) -> Setting {
        Setting { default: Some(default), ..self }
    }

    fn is_named(&self, key: &str) -> bool {
        self.name.eq_ignore_ascii_case(key)
            || self.name.strip_prefix("SIGHTLINE_").is_some_and(|short| short.eq_ignore_ascii_case(key))
    }
}

pub const DATA: Setting = Setting::new("SIGHTLINE_DATA", "The local store. Default: the user's data folder.");

#[derive(Clone, Default)]
pub struct Settings {
    values: BTreeMap<String, String>,
    config_folder: PathBuf,
}

impl Settings {
    /// Reads the environment and `file`, or else the user's `sightline.toml` if there is one.
    pub fn load(file: Option<&Path>, known: &[Setting]) -> Result<Settings> {
        let path = match file {
            Some(file) => std::path::absolute(file)?,
            None => user_folders().map(|folders| folders.config_dir().join("sightline.toml")).unwrap_or_default(),
        };
        let mut values = match std::fs::read(&path) {
            Ok(bytes) => parse_file(&bytes, known).with_context(|| format!("cannot use {}", path.display()))?,
            Err(error) if file.is_none() && error.kind() == ErrorKind::NotFound => BTreeMap::new(),
            Err(error) => return Err(error).with_context(|| format!("cannot read {}", path.display())),
        };
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        values.extend(variables.filter(|(_, value)| !value.is_empty()));
        Ok(Settings { values, config_folder: path.parent().map(Path::to_owned).unwrap_or_default() })
    }

    /// Overrides a setting, as a flag does.
    pub fn with(mut self, setting: Setting, value: impl Into<String>) -> Settings {
        self.values.insert(setting.name.to_owned(), value.into());
        self
    }

    pub fn get(&self, setting: Setting) -> Option<&str> {
        self.values.get(setting.name).map(String::as_str).or(setting.default)
    }

    pub fn parse<T: FromStr<Err: Display>>(&self, setting: Setting) -> Result<Option<T>> {
        let parse = |text: &str| text.trim().parse().map_err(|error| anyhow!("{} is invalid: {error}", setting.name));
        self.get(setting).map(parse).transpose()
    }

    pub fn require<T: FromStr<Err: Display>>(&self, setting: Setting) -> Result<T> {
        self.parse(setting)?.with_context(|| format!("{} must be set", setting.name))
    }

    pub fn is_on(&self, setting: Setting) -> Result<bool> {
        match self.get(setting).map(str::to_lowercase).as_deref() {
            None | Some("0" | "false" | "no" | "off") => Ok(false),
            Some("1" | "true" | "yes" | "on") => Ok(true),
            Some(other) => bail!("{} must be true or false, not `{other}`", setting.name),
        }
    }

    /// A comma-separated setting, or an array in the file.
    pub fn list(&self, setting: Setting) -> Vec<String> {
        let items = self.get(setting).unwrap_or_default().split(',').map(str::trim);
        items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }

    /// The folder of `sightline.toml`, which also holds the user's other configuration.
    pub fn config_folder(&self) -> &Path {
        &self.config_folder
    }

    /// The local store's folder, made if need be and readable by its owner alone.
    pub fn data_folder(&self) -> Result<PathBuf> {
        use std::os::unix::fs::DirBuilderExt;

        let folder = match self.get(DATA) {
            Some(folder) => std::path::absolute(folder)?,
            None => user_folders().context("there is no home folder; set SIGHTLINE_DATA")?.data_dir().to_owned(),
        };
        let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        made.with_context(|| format!("cannot create the data folder {}; set SIGHTLINE_DATA", folder.display()))?;
        Ok(folder)
    }
}

fn user_folders() -> Option<directories::ProjectDirs> {
    directories::ProjectDirs::from("", "", "sightline")
}

fn parse_file(bytes: &[u8], known: &[Setting]) -> Result<BTreeMap<String, String>> {
    let text = std::str::from_utf8(bytes).context("TOML must be saved as UTF-8")?;
    let text = text.trim_start_matches('\u{feff}');
    // The parser's own report quotes the line, which may hold a secret.
    let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        anyhow!("line {}: {}", before.filter(|byte| *byte == b'\n').count() + 1, error.message())
    })?;
    let mut values = BTreeMap::new();
    for (key, value) in &table {
        let setting = known.iter().find(|setting| setting.is_named(key));
        let setting = setting.with_context(|| format!("unknown key `{key}`; docs/settings.md lists the keys"))?;
        values.insert(setting.name.to_owned(), plain(value).with_context(|| format!("`{key}` must be a plain value"))?);
    }
    values.retain(|_, value| !value.is_empty());
    Ok(values)
}

fn plain(value: &toml::Value) -> Option<String> {
    match value {
        toml::Value::String(text) => Some(text.clone()),
        toml::Value::Array(items) => Some(items.iter().map(plain).collect::<Option<Vec<_>>>()?.join(",")),
        toml::Value::Table(_) => None,
        other => Some(other.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTS: Setting = Setting::new("SIGHTLINE_TEST_HOSTS", "");
    const LIMIT: Setting = Setting::new("SIGHTLINE_TEST_LIMIT", "").or("3");

    fn load(text: &str) -> Result<Settings> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Settings::load(Some(file.path()), &[HOSTS, LIMIT])
    }

    #[test]
    fn flags_beat_the_file_and_the_file_beats_defaults() {
        assert_eq!(load("").unwrap().require::<u32>(LIMIT).unwrap(), 3);
        let settings = load("\u{feff}test_limit = 5\r\nSIGHTLINE_TEST_HOSTS = ['a', 'b']\r\n").unwrap();
        assert_eq!(settings.require::<u32>(LIMIT).unwrap(), 5);
        assert_eq!(settings.list(HOSTS), ["a", "b"]);
        assert_eq!(settings.with(LIMIT, "7").require::<u32>(LIMIT).unwrap(), 7);
    }

    #[test]
    fn mistakes_are_named_without_quoting_values() {
        let message = |text| format!("{:#}", load(text).err().unwrap());
        assert!(message("test_limt = 5").contains("unknown key `test_limt`"));
        let broken = message("\ntest_hosts = \"hunter2");
        assert!(broken.contains("line 2") && !broken.contains("hunter2"), "{broken}");
    }
}
