//! The source text of nodes, fetched from the catalog when an answer needs it.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use sightline_proto::Caller;
use sightline_proto::catalog::{self, Hashes};
use sightline_syntax::facts::{NodeKind, Role};
use sightline_syntax::{language_of, text::decode};

use crate::link::SourceFile;
use crate::mentions::{Lines, Slot};
use crate::model::{Node, Origin};
use crate::{GraphService, Result};

/// The texts of some files, by path.
#[derive(Default)]
pub struct Texts(FxHashMap<String, Arc<Lines>>);

impl Texts {
    pub fn of_file(&self, path: &str) -> &str {
        self.lines(path).map_or("", |lines| lines.text())
    }

    pub fn lines(&self, path: &str) -> Option<&Arc<Lines>> {
        self.0.get(path)
    }

    /// A node's `code` in graph.json.
    pub fn code<'a>(&'a self, node: &'a Node) -> &'a str {
        match &node.origin {
            Origin::Loaded(loaded) => &loaded.code,
            Origin::Source(file, def) if node.role() == Role::Resource => {
                file.facts.text(file.facts.def(*def).signature)
            }
            Origin::Source(file, def) if shows_text(node) => {
                let (start, end) = file.facts.def(*def).bytes;
                self.of_file(&file.path).get(start as usize..end as usize).unwrap_or_default()
            }
            _ => "",
        }
    }
}

fn shows_text(node: &Node) -> bool {
    node.role() != Role::Resource && !matches!(node.kind, NodeKind::File | NodeKind::Template | NodeKind::StaticAsset)
}

/// `code` cut at a line end to about `limit` bytes, with a mark that says so.
pub fn cut(code: &str, limit: usize) -> String {
    if code.len() <= limit {
        return code.to_owned();
    }
    let head = &code[..code.floor_char_boundary(limit)];
    let head = head.rfind('\n').map_or(head, |end| &head[..end]);
    format!("{head}\n… {} more lines", code[head.len()..].lines().count().saturating_sub(1).max(1))
}

impl GraphService {
    pub async fn texts<'a>(&self, workspace: &str, nodes: impl Iterator<Item = &'a Node>) -> Result<Texts> {
        let mut files = Vec::new();
        for node in nodes.filter(|node| shows_text(node)) {
            if let Origin::Source(file, _) = &node.origin {
                files.push(&**file);
            }
        }
        self.texts_of_files(workspace, files).await
    }

    pub async fn texts_of_files(&self, workspace: &str, files: Vec<&SourceFile>) -> Result<Texts> {
        let (mut texts, mut missing) = (Texts::default(), FxHashMap::<&str, &str>::default());
        for (path, hash) in files.into_iter().map(|file| (file.path.as_str(), file.hash.as_str())) {
            if texts.0.contains_key(path) || hash.is_empty() {
                continue;
            }
            match self.texts.get(&text_key(workspace, path, hash)) {
                Some(text) => _ = texts.0.insert(path.to_owned(), text),
                None => _ = missing.insert(path, hash),
            }
        }
        if missing.is_empty() {
            return Ok(texts);
        }
        let hashes = missing.values().map(|hash| (*hash).to_owned()).collect();
        let blobs =
            catalog::client(self.bus.channel(&Caller::service(workspace))).get_contents(Hashes { hashes }).await?;
        for ((path, hash), blob) in
            missing.into_iter().zip(blobs.into_inner().blobs).filter(|(_, blob)| blob.problem.is_none())
        {
            let lines = Arc::new(Lines::new(text_of(path, &blob.data).into_owned()));
            self.texts.put(text_key(workspace, path, hash), lines.clone());
            texts.0.insert(path.to_owned(), lines);
        }
        Ok(texts)
    }

    /// The text of a file whose words are indexed.
    pub fn kept_text(&self, file: &Slot) -> Option<Arc<Lines>> {
        self.texts.get(&file.text_key).or_else(|| {
            let lines = Arc::new(Lines::new(file.text()?));
            // Translations and other data are large and seldom asked for twice, and would push the code out.
            if language_of(&file.path).is_some() {
                self.texts.put(file.text_key.clone(), lines.clone());
            }
            Some(lines)
        })
    }
}

/// The extension decides how bytes become text.
pub fn text_key(workspace: &str, path: &str, hash: &str) -> String {
    [workspace, " ", hash, path.rfind('.').map_or("", |dot| &path[dot..])].concat()
}

/// The text that a file's lines and offsets refer to.
pub fn text_of<'a>(path: &str, bytes: &'a [u8]) -> Cow<'a, str> {
    language_of(path).map_or_else(|| decode(bytes), |language| language.text(bytes))
}
