//! What a project's file names and manifests say: how it starts and which notes to read first.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use sightline_documents::{extension, file_name, file_stem};
use sightline_proto::graph::Landmark;
use sightline_syntax::language_of;
use sightline_syntax::nature::Standing;

/// Words in a note's path, the most telling first.
const KEY_NOTES: [&str; 9] =
    ["architecture", "design", "overview", "contributing", "development", "agents", "claude", "adr", "decisions"];

/// The paths of a source's files, and the texts of those that [`is_read`] picks.
pub struct Layout {
    pub paths: BTreeSet<String>,
    pub texts: BTreeMap<String, String>,
}

pub fn is_read(path: &str) -> bool {
    matches!(file_name(path), "package.json" | "pyproject.toml") && is_own(path)
}

fn is_own(path: &str) -> bool {
    let in_its_folder = format!("{}a", folder_of(path));
    matches!(Standing::of(&in_its_folder, ""), Standing::Primary)
}

/// With a final slash, or empty for the root.
pub fn folder_of(path: &str) -> &str {
    &path[..path.len() - file_name(path).len()]
}

pub fn is_readme(path: &str) -> bool {
    file_stem(path).eq_ignore_ascii_case("readme")
}

fn place(name: &str, file: &str) -> Landmark {
    Landmark { name: name.to_owned(), file: file.to_owned(), ..Landmark::default() }
}

impl Layout {
    pub fn inside<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = &'a str> {
        self.paths.range(folder.to_owned()..).map(String::as_str).take_while(move |path| path.starts_with(folder))
    }

    fn texts_inside<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = (&'a String, &'a String)> {
        self.texts.iter().filter(move |(path, _)| path.starts_with(folder))
    }

    /// The folder's own, or else the one that a forge would show for it.
    pub fn readme(&self, folder: &str) -> Option<&str> {
        let places = [folder.to_owned(), format!("{folder}.github/"), format!("{folder}docs/")];
        places
            .iter()
            .find_map(|place| self.paths.iter().find(|path| folder_of(path) == place && is_readme(path)))
            .map(|path| &**path)
    }

    /// Programs that a manifest declares, and files that a convention runs.
    pub fn entry_points(&self, folder: &str) -> Vec<Landmark> {
        let mut entries = Vec::new();
        for (path, text) in self.texts_inside(folder) {
            let programs = match file_name(path) {
                "package.json" => serde_json::from_str::<Value>(text).ok().map(|mut manifest| manifest["bin"].take()),
                "pyproject.toml" => {
                    toml::from_str::<Value>(text).ok().and_then(|all| all.pointer("/project/scripts").cloned())
                }
                _ => None,
            };
            match programs.unwrap_or_default() {
                Value::String(program) => entries.push(place(&program, path)),
                Value::Object(programs) => {
                    entries.extend(programs.iter().map(|(name, target)| {
                        place(&format!("{name} = {}", target.as_str().unwrap_or_default()), path)
                    }))
                }
                _ => {}
            }
        }
        for path in self.inside(folder).filter(|path| is_own(path)) {
            let (name, stem) = (file_name(path), file_stem(path));
            if folder_of(path).ends_with("management/commands/") && !stem.starts_with('_') {
                entries.push(place(&format!("manage.py {stem}"), path));
            } else if ["manage.py", "__main__.py", "Program.cs"].contains(&name)
                || stem == "layout" && folder_of(path).trim_end_matches('/').rsplit('/').next() == Some("app")
            {
                entries.push(place(name, path));
            }
        }
        entries
    }

    /// Notes on the design and on how to work here, then the READMEs of the parts.
    pub fn key_notes<'a>(&'a self, folder: &'a str) -> Vec<&'a str> {
        let rank = |path: &'a str| {
            let lower = path.to_lowercase();
            let words: Vec<&str> = lower.split(|letter: char| !letter.is_alphabetic()).collect();
            let telling = KEY_NOTES.iter().position(|word| words.contains(word));
            let is_beside_code = || self.inside(folder_of(path)).any(|other| language_of(other).is_some());
            let is_of_part = is_readme(path) && Standing::of(path, "") == Standing::Primary && is_beside_code();
            telling.or(is_of_part.then_some(KEY_NOTES.len()))
        };
        let is_note = |path: &&str| ["md", "mdx", "rst", "adoc"].contains(&&*extension(path));
        let notes = self.inside(folder).filter(is_note).filter(|path| Standing::of(path, "") != Standing::Generated);
        let mut ranked: Vec<_> =
            notes.filter_map(|path| Some((rank(path)?, path.matches('/').count(), path))).collect();
        ranked.sort_unstable();
        let readme = self.readme(folder);
        ranked.into_iter().map(|(.., path)| path).filter(|path| Some(*path) != readme).collect()
    }
}
