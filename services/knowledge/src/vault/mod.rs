//! A source's notes at one revision, with their links resolved.

mod links;
mod note;
pub mod statements;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use links::{Edge, Unresolved};
pub use note::{Fingerprint, Note, Term, term_of};
use rayon::prelude::*;
use serde_json::{Value, json};
use sightline_documents::words::fold_into;
use sightline_documents::{extension, relative_path};
use sightline_proto::Status;
use sightline_proto::catalog::{self, ChangesRequest, File, Hashes, Source};

use crate::language::Language;
use crate::{Result, blocking};

const BATCH_FILES: usize = 500;

#[derive(Default)]
pub struct Vault {
    pub revision: u64,
    /// In path order. A note is known by its place here.
    pub notes: Vec<Arc<Note>>,
    /// Every file, as a link may name any of them.
    pub files: Arc<BTreeMap<String, File>>,
    /// Notes that the catalog skipped, with why.
    pub unread: Vec<(String, String)>,
    /// For each note, the other notes that it links to, each once.
    pub outgoing: Vec<Vec<Edge>>,
    pub incoming: Vec<Vec<usize>>,
    pub broken_links: Vec<Unresolved>,
    /// The note exists, but not the heading or block.
    pub broken_anchors: Vec<Unresolved>,
    pub language: Language,
}

pub fn is_note_path(path: &str) -> bool {
    extension(path) == "md" && !path.split('/').any(|part| part.starts_with('.') || part == "LINZA")
}

/// How names are compared: case, accents and separators aside, but `C#` is not `C++`.
pub fn name_key(name: &str) -> String {
    let mut folded = String::new();
    fold_into(name.strip_suffix(".md").unwrap_or(name), &mut folded);
    let words = folded.split(|letter: char| !letter.is_alphanumeric() && !"#+".contains(letter));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

pub enum Missed {
    NotFound(String),
    /// With why the catalog skipped it.
    Unread(String, String),
    Ambiguous(String, Vec<String>),
}

impl Missed {
    pub fn refusal(&self) -> Value {
        match self {
            Missed::NotFound(name) => json!({ "status": "blocked", "error": "node_not_found", "node": name }),
            Missed::Unread(name, why) => {
                json!({ "status": "blocked", "error": "node_not_found", "node": name, "message": why })
            }
            Missed::Ambiguous(name, matches) => {
                json!({ "status": "blocked", "error": "ambiguous_node", "node": name, "matches": matches })
            }
        }
    }
}

impl From<Missed> for Status {
    fn from(missed: Missed) -> Status {
        match missed {
            Missed::NotFound(name) => Status::not_found(format!("node_not_found: the source has no note `{name}`")),
            Missed::Unread(name, why) => Status::failed_precondition(format!("`{name}` is not indexed: {why}")),
            Missed::Ambiguous(name, matches) => {
                Status::invalid_argument(format!("ambiguous_node: `{name}` could be any of {}", matches.join(", ")))
            }
        }
    }
}

impl Vault {
    /// Parses only the notes that have changed since this vault.
    pub async fn updated(&self, mut catalog: catalog::Client, source: &Source) -> Result<Vault> {
        let request = ChangesRequest { source: source.id.clone(), since: self.revision, revision: 0 };
        let delta = catalog.changes(request).await?.into_inner();
        let mut files = if delta.complete { BTreeMap::new() } else { BTreeMap::clone(&self.files) };
        delta.removed.iter().for_each(|path| _ = files.remove(path));
        files.extend(delta.files.into_iter().map(|file| (file.path.clone(), file)));

        let (mut notes, mut changed, mut unread) = (Vec::new(), Vec::new(), Vec::new());
        for file in files.values().filter(|file| is_note_path(&file.path)) {
            match (&file.skipped, self.at(&file.path).map(|index| &self.notes[index])) {
                (Some(reason), _) => unread.push((file.path.clone(), reason.clone())),
                (None, Some(known)) if known.hash == file.hash => notes.push(known.clone()),
                _ => changed.push(file.clone()),
            }
        }
        for batch in changed.chunks(BATCH_FILES).map(<[File]>::to_vec) {
            let hashes = batch.iter().map(|file| file.hash.clone()).collect();
            let contents = catalog.get_contents(Hashes { hashes }).await?.into_inner().blobs;
            if contents.iter().any(|content| content.problem.is_some()) {
                return Err(Status::aborted("the source changed while its notes were being read; try again"));
            }
            let parse = move || {
                batch
                    .into_par_iter()
                    .zip(contents)
                    .map(|(file, blob)| Arc::new(Note::new(file, &blob.data)))
                    .collect::<Vec<_>>()
            };
            notes.extend(blocking(parse).await?);
        }
        let vault = Vault { revision: delta.revision, notes, files: Arc::new(files), unread, ..Vault::default() };
        blocking(move || vault.completed()).await
    }

    fn completed(mut self) -> Vault {
        self.notes.sort_by(|a, b| a.path.cmp(&b.path));
        if self.notes.iter().filter(|note| note.is_russian).count() * 2 > self.notes.len() {
            self.language = Language::Russian;
        }
        links::resolve_all(&mut self);
        self
    }

    #[cfg(test)]
    pub fn of(texts: &[(&str, &str)]) -> Vault {
        let file = |path: &str| File { path: path.to_owned(), ..File::default() };
        let notes = texts.iter().filter(|(path, _)| is_note_path(path));
        let notes = notes.map(|(path, text)| Arc::new(Note::new(file(path), text.as_bytes()))).collect();
        let files = Arc::new(texts.iter().map(|(path, _)| ((*path).to_owned(), file(path))).collect());
        Vault { notes, files, ..Vault::default() }.completed()
    }

    pub fn at(&self, path: &str) -> Option<usize> {
        self.notes.binary_search_by(|note| note.path.as_str().cmp(path)).ok()
    }

    pub fn path(&self, note: usize) -> &str {
        &self.notes[note].path
    }

    pub fn paths(&self, notes: impl IntoIterator<Item = usize>) -> Vec<&str> {
        notes.into_iter().map(|note| self.path(note)).collect()
    }

    pub fn link(&self, from: usize, to: usize) -> Option<&Edge> {
        self.outgoing[from].binary_search_by_key(&to, |edge| edge.to).ok().map(|place| &self.outgoing[from][place])
    }

    pub fn are_linked(&self, a: usize, b: usize) -> bool {
        self.link(a, b).or(self.link(b, a)).is_some()
    }

    /// By path, then by title, then by the end of a path, then by alias.
    pub fn find(&self, name: &str) -> Result<usize, Missed> {
        let not_found = || Missed::NotFound(name.to_owned());
        let path = relative_path(name.trim_start_matches("[[").trim_end_matches("]]")).map_err(|_| not_found())?;
        if let Some(exact) = self.at(&path) {
            return Ok(exact);
        }
        if let Some((_, why)) = self.unread.iter().find(|(unread, _)| *unread == path) {
            return Err(Missed::Unread(path, why.clone()));
        }
        let (key, ending) = (name_key(&path), format!("/{}.md", path.to_lowercase().trim_end_matches(".md")));
        let tests: [&dyn Fn(&Note) -> bool; 3] = [
            &|note| !path.contains('/') && name_key(note.title()) == key,
            &|note| format!("/{}", note.path.to_lowercase()).ends_with(&ending),
            &|note| note.aliases.iter().any(|alias| name_key(alias) == key),
        ];
        let mut matches =
            tests.iter().map(|test| (0..self.notes.len()).filter(|note| test(&self.notes[*note])).collect::<Vec<_>>());
        match matches.find(|found| !found.is_empty()).ok_or_else(not_found)?.as_slice() {
            [only] => Ok(*only),
            several => Err(Missed::Ambiguous(
                name.to_owned(),
                several.iter().take(20).map(|note| self.path(*note).to_owned()).collect(),
            )),
        }
    }
}
