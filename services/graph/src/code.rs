//! The source text of nodes, fetched from the catalog when an answer needs it.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use sightline_proto::Caller;
use sightline_proto::catalog::{self, Hashes};
use sightline_syntax::facts::{NodeKind, Role};

use crate::link::SourceFile;
use crate::model::{Node, Origin};
use crate::{GraphService, Result};

/// Workspace, hash and language.
pub type TextKey = (String, String, &'static str);

/// The texts of some files, by path.
#[derive(Default)]
pub struct Texts(FxHashMap<String, Arc<str>>);

impl Texts {
    pub fn of_file(&self, path: &str) -> &str {
        self.0.get(path).map_or("", |text| text)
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
        let key = |file: &SourceFile| {
            (workspace.to_owned(), file.hash.clone(), file.language.map_or("", |language| language.name()))
        };
        let (mut texts, mut missing) = (Texts::default(), FxHashMap::<&str, &SourceFile>::default());
        for file in files {
            if texts.0.contains_key(&file.path) || file.hash.is_empty() {
                continue;
            }
            match self.texts.get(&key(file)) {
                Some(text) => _ = texts.0.insert(file.path.clone(), text),
                None => _ = missing.insert(&file.path, file),
            }
        }
        if missing.is_empty() {
            return Ok(texts);
        }
        let hashes = missing.values().map(|file| file.hash.clone()).collect();
        let blobs =
            catalog::client(self.bus.channel(&Caller::service(workspace))).get_contents(Hashes { hashes }).await?;
        for (file, blob) in
            missing.into_values().zip(blobs.into_inner().blobs).filter(|(_, blob)| blob.problem.is_none())
        {
            let decode = || file.language.map(|language| language.text(&blob.data)).unwrap_or_default().into();
            texts.0.insert(file.path.clone(), self.texts.get_or_insert_with(key(file), decode));
        }
        Ok(texts)
    }
}
