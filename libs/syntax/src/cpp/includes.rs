//! Where an `#include` leads, and which of several declarations a file sees.

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::HEADER;
use crate::facts::{Builder, DefId, EdgeKind, Facts, SiteKind, Span};
use crate::paths::{file_name, folder, join, nearest, nearest_of};
use crate::walk::Walker;
use crate::{ExtractError, FileId, Language, Manifest, Module, Rules};

/// The settings of a file that list what it includes, and of a database that list the folders searched.
const INCLUDES: &str = "includes";
const SEARCHED: &str = "searched";
const DATABASE: &str = "compile_commands.json";
/// Includes are followed through this many headers.
const MAX_HEADERS: usize = 500;

pub fn key(path: &str) -> String {
    ["c file:", file_name(path)].concat()
}

/// `written` starts with the quote or the bracket.
pub fn include(walker: &mut Walker, written: &str, span: Span) {
    let Some(end) = written.get(1..).and_then(|rest| rest.find(['"', '>'])) else { return };
    let specifier = &written[..=end];
    let (module, line) = (walker.module(specifier), walker.line_at(span.start));
    walker.facts.set(INCLUDES, specifier);
    walker.facts.site(DefId::default(), SiteKind::To(EdgeKind::Imports), module, line);
}

pub fn resolve(specifier: &str, importer: FileId, manifest: &dyn Manifest) -> Module {
    let (is_quoted, path) = (specifier.starts_with('"'), &specifier[1..]);
    if let Some(beside) = is_quoted.then(|| manifest.file(&join(folder(manifest.path(importer)), path))).flatten() {
        return Module::File(beside);
    }
    let root_of =
        |file: &FileId| manifest.path(*file).strip_suffix(path).filter(|it| it.is_empty() || it.ends_with('/'));
    let mut files: Vec<FileId> =
        manifest.providers(&key(path)).iter().copied().filter(|it| root_of(it).is_some()).collect();
    // The database has absolute paths, from wherever the project was built.
    let database = files.first().and_then(|_| nearest(DATABASE, importer, manifest)).map(|file| manifest.facts(file));
    let searched = database.and_then(|database| {
        database.settings().find_map(|(_, searched)| {
            let is_there =
                |root: &str| !root.is_empty() && ["/", searched, "/"].concat().ends_with(&["/", root].concat());
            files.iter().copied().find(|file| root_of(file).is_some_and(is_there))
        })
    });
    // `<time.h>` is the system's, though the project has a file of that name beside its code.
    files
        .retain(|file| is_quoted || path.contains('/') || root_of(file).is_some_and(|root| root.ends_with("include/")));
    match searched.or(nearest_of(&files, importer, manifest).first().copied()) {
        Some(file) => Module::File(file),
        None if is_quoted => Module::Missing,
        None => Module::External(path.to_owned()),
    }
}

/// Of the `files` that have a name, the headers that `asker` includes and the sources that may define what those declare.
pub fn visible(files: &[FileId], asker: FileId, manifest: &dyn Manifest) -> Vec<FileId> {
    let (mut headers, sources): (Vec<FileId>, Vec<FileId>) =
        files.iter().partition(|it| HEADER.reads(manifest.path(**it)));
    if headers.len() > 1 {
        let included = included(asker, manifest);
        // A header may rely on what its includers include.
        if headers.iter().any(|header| included.contains(header)) {
            headers.retain(|header| included.contains(header));
        }
    }
    let own = sources.contains(&asker).then_some(vec![asker]);
    let sources = own
        .unwrap_or_else(|| if headers.is_empty() { nearest_of(&sources, asker, manifest).to_vec() } else { sources });
    [headers, sources].concat()
}

fn included(asker: FileId, manifest: &dyn Manifest) -> FxHashSet<FileId> {
    let (mut seen, mut pending) = (FxHashSet::from_iter([asker]), vec![asker]);
    while let Some(file) = pending.pop().filter(|_| seen.len() < MAX_HEADERS) {
        for (_, specifier) in manifest.facts(file).settings() {
            if let Module::File(header) = resolve(specifier, file, manifest) {
                pending.extend(seen.insert(header).then_some(header));
            }
        }
    }
    seen
}

/// A compilation database, of which only the folders that are searched for headers are kept.
pub struct CompileCommands;

impl Rules for CompileCommands {
    fn provides(&self, _: &str, _: &Facts) -> Vec<String> {
        vec![DATABASE.to_owned()]
    }
}

impl Language for CompileCommands {
    fn name(&self) -> &'static str {
        "compile-commands"
    }

    fn version(&self) -> u32 {
        1
    }

    fn reads(&self, path: &str) -> bool {
        file_name(path) == DATABASE
    }

    fn rules(&self) -> &'static dyn Rules {
        &CompileCommands
    }

    fn extract(&self, bytes: &[u8]) -> Result<Facts, ExtractError> {
        let text = self.text(bytes);
        let commands: Vec<Value> = serde_json::from_str(&text).map_err(|error| {
            ExtractError::Malformed(format!("it is no list of commands, so it is not used: {error}"))
        })?;
        let (mut facts, mut seen) = (Builder::new(&text), FxHashSet::default());
        for command in &commands {
            let listed = command["arguments"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let mut words = listed.chain(command["command"].as_str().unwrap_or_default().split_whitespace());
            while let Some(word) = words.next() {
                let Some(rest) = ["-I", "-isystem", "-iquote"].iter().find_map(|flag| word.strip_prefix(flag)) else {
                    continue;
                };
                let path = if rest.is_empty() { words.next().unwrap_or_default() } else { rest }.trim_matches('"');
                let from = command["directory"].as_str().filter(|_| !path.starts_with('/')).unwrap_or_default();
                let searched = join(from, path);
                if seen.insert(searched.clone()) {
                    facts.set(SEARCHED, &searched);
                }
            }
        }
        Ok(facts.finish())
    }
}
