//! Resolves links as Obsidian does: a path from the note or the root, else the nearest file whose path ends so.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use rayon::prelude::*;
use serde::Serialize;
use sightline_documents::file_name;
use sightline_documents::markdown::{Link, plain};
use unicode_normalization::UnicodeNormalization;

use super::{Note, Vault};

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub to: usize,
    /// Where the first such link is.
    pub line: u32,
}

#[derive(Clone, Debug, Serialize)]
pub struct Unresolved {
    pub source: String,
    pub target: String,
    pub line: u32,
}

fn key(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.nfc().collect::<String>().to_lowercase() }
}

/// `path` with `.` and `..` worked out, unless it climbs above the root.
fn normalized(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

#[derive(Default)]
struct Targets<'a> {
    /// Each file's key and path, by the key of its name.
    by_name: HashMap<String, Vec<(String, &'a str)>>,
    by_key: HashMap<String, &'a str>,
    by_alias: HashMap<String, Vec<&'a str>>,
    folders: HashSet<String>,
}

impl<'a> Targets<'a> {
    fn new(vault: &'a Vault) -> Targets<'a> {
        let mut targets = Targets::default();
        for path in vault.files.keys() {
            let key = key(path);
            targets.folders.extend(key.match_indices('/').map(|(end, _)| key[..end].to_owned()));
            targets.by_key.entry(key.clone()).or_insert(path);
            targets.by_name.entry(file_name(&key).to_owned()).or_default().push((key, path));
        }
        for note in &vault.notes {
            note.aliases.iter().for_each(|alias| targets.by_alias.entry(key(alias)).or_default().push(&note.path));
        }
        targets
    }

    fn resolve(&self, from: &Note, target: &str) -> Option<&'a str> {
        let (target, folder) = (key(target), key(from.folder()));
        let by_path = |name: String| {
            let named = self.by_name.get(file_name(&name))?;
            let exact = |path: Option<String>| self.by_key.get(&path?).copied();
            let beside = || exact(normalized(&format!("{folder}/{name}"))).filter(|_| !name.starts_with('/'));
            let ending = format!("/{}", name.trim_start_matches('/'));
            let endings =
                || nearest(from, named.iter().filter(|(key, _)| key.ends_with(&ending)).map(|(_, path)| *path));
            if name.starts_with("./") || name.starts_with("../") {
                beside()
            } else {
                beside().or_else(|| exact(normalized(&name))).or_else(endings)
            }
        };
        let by_alias = || nearest(from, self.by_alias.get(&target)?.iter().copied());
        by_path(format!("{target}.md")).or_else(|| by_path(target.clone())).or_else(by_alias)
    }

    /// In a repository's Markdown, a link may name a folder.
    fn is_folder(&self, from: &Note, link: &Link) -> bool {
        let path = normalized(&key(&format!("{}/{}", from.folder(), link.target)));
        link.target.contains('/') && path.is_some_and(|path| path.is_empty() || self.folders.contains(&path))
    }
}

/// The one that shares most folders with `from`, and then the least deep.
fn nearest<'a>(from: &Note, paths: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let shared = |path: &str| path.split('/').zip(from.folder().split('/')).take_while(|(a, b)| a == b).count();
    paths.min_by_key(|path| (std::cmp::Reverse(shared(path)), path.matches('/').count(), *path))
}

/// What links into one note can name.
struct Anchors {
    headings: HashSet<String>,
    block_ids: HashSet<String>,
}

/// Headings are compared by their letters and digits, which also suits GitHub's slugs.
fn letters(text: &str) -> String {
    key(text).replace(|letter: char| !letter.is_alphanumeric(), "")
}

impl Anchors {
    fn of(note: &Note) -> Anchors {
        let with_links = note.headings.iter().filter(|heading| heading.contains('['));
        let as_shown = with_links.map(|heading| letters(&plain(heading)));
        Anchors {
            headings: note.headings.iter().map(|heading| letters(heading)).chain(as_shown).collect(),
            block_ids: note.block_ids.iter().map(|id| id.to_ascii_lowercase()).collect(),
        }
    }

    fn has(&self, anchor: &str) -> bool {
        match anchor.rsplit('#').next().and_then(|last| last.strip_prefix('^')) {
            Some(id) => self.block_ids.contains(&id.to_ascii_lowercase()),
            None => anchor.split('#').map(letters).all(|wanted| wanted.is_empty() || self.headings.contains(&wanted)),
        }
    }
}

impl Vault {
    /// Each target that the note links to, with the file that it names.
    pub fn linked_files(&self, note: usize) -> impl Iterator<Item = (&str, &str)> {
        let targets = Targets::new(self);
        let note = &self.notes[note];
        note.links.iter().filter_map(move |(link, _)| Some((&*link.target, targets.resolve(note, &link.target)?)))
    }
}

pub fn resolve_all(vault: &mut Vault) {
    let targets = Targets::new(vault);
    let anchors: Vec<OnceLock<Anchors>> = vault.notes.iter().map(|_| OnceLock::new()).collect();
    let of_note = |(index, note): (usize, &std::sync::Arc<Note>)| {
        let (mut edges, mut broken, mut anchorless) = (Vec::new(), Vec::new(), Vec::new());
        for (link, line) in &note.links {
            let unresolved = |target: String| Unresolved { source: note.path.clone(), target, line: *line };
            let path =
                if link.target.is_empty() { Some(note.path.as_str()) } else { targets.resolve(note, &link.target) };
            if path.is_none() && !targets.is_folder(note, link) {
                broken.push(unresolved(link.target.clone()));
            }
            let Some(to) = path.and_then(|path| vault.at(path)) else { continue };
            if !link.anchor.is_empty() && !anchors[to].get_or_init(|| Anchors::of(&vault.notes[to])).has(&link.anchor) {
                anchorless.push(unresolved(format!("{}#{}", link.target, link.anchor)));
            }
            edges.extend((to != index).then_some(Edge { to, line: *line }));
        }
        edges.sort_by_key(|edge| edge.to);
        edges.dedup_by_key(|edge| edge.to);
        (edges, broken, anchorless)
    };
    let resolved: Vec<_> = vault.notes.par_iter().enumerate().map(of_note).collect();
    vault.incoming = vec![Vec::new(); vault.notes.len()];
    for (from, (edges, broken, anchorless)) in resolved.into_iter().enumerate() {
        edges.iter().for_each(|edge| vault.incoming[edge.to].push(from));
        vault.outgoing.push(edges);
        vault.broken_links.extend(broken);
        vault.broken_anchors.extend(anchorless);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn f10_links_resolve_as_obsidian_resolves_them() {
        let vault = Vault::of(&[
            (
                "a/From.md",
                "[[b/deep#Part two]] [[Twin]] [[nick]] ![[pic.png]] [md](../b/My%20Note.md#^x1) [[C++]] [[#Own]] `[[no]]`\n\
                           [[C]] [[Deep#Absent]] [[c/Twin]]\n# Own",
            ),
            ("a/Twin.md", ""),
            ("b/Twin.md", ""),
            ("b/Deep.md", "## Part two"),
            ("b/My Note.md", "text ^x1"),
            ("b/Named.md", "---\naliases: [Nick]\n---"),
            ("C#.md", ""),
            ("C++.md", ""),
            ("files/pic.png", ""),
        ]);
        let from = vault.at("a/From.md").unwrap();
        let linked = vault.paths(vault.outgoing[from].iter().map(|edge| edge.to));
        assert_eq!(linked, ["C++.md", "a/Twin.md", "b/Deep.md", "b/My Note.md", "b/Named.md"]);
        let targets = |links: &[Unresolved]| links.iter().map(|link| link.target.clone()).collect::<Vec<_>>();
        assert_eq!(targets(&vault.broken_links), ["C", "c/Twin"]);
        assert_eq!(targets(&vault.broken_anchors), ["Deep#Absent"]);
        assert!(vault.notes[from].tags.is_empty());
        assert_eq!(vault.find("c#").ok(), vault.at("C#.md"));
    }
}
