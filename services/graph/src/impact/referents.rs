//! What the names in a note stand for, and whether that code has changed.

use sightline_proto::Caller;
use sightline_proto::graph::{LookUpRequest, Referent, Referents};
use sightline_syntax::facts::{Datum, EdgeKind, Role};
use sightline_syntax::layout::words;
use xxhash_rust::xxh3::Xxh3;

use super::schema::Schema;
use super::{Overview, live_index};
use crate::code::Texts;
use crate::link::SourceFile;
use crate::model::{Node, NodeKey, Side, View};
use crate::query::Cursor;
use crate::{GraphService, Result};

enum Meaning<'a> {
    Code(&'a Node),
    Data(Datum),
    Several,
    /// With what the schema did to it.
    Gone(&'a str),
}

fn meaning<'a>(view: View<'a>, overview: &'a Overview, name: &str) -> Option<Meaning<'a>> {
    if let Some(node) = view.graph.node(NodeKey::of(name)).filter(|node| node.def().is_some()) {
        return Some(Meaning::Code(node));
    }
    if let Some(bearer) = overview.bearer(name) {
        return Some(bearer.and_then(|key| view.graph.node(key)).map_or(Meaning::Several, Meaning::Code));
    }
    let kind = if name.contains('.') { "column" } else { "table" };
    let datum = Datum::parse(name).or_else(|| Datum::parse(&format!("{kind}:{name}")))?;
    if let Some(fate) = overview.schema.gone.get(&datum) {
        return Some(Meaning::Gone(fate));
    }
    let is_known =
        overview.schema.present.contains(&datum) || view.graph.node(NodeKey::of(&datum.to_string())).is_some();
    is_known.then_some(Meaning::Data(datum))
}

fn digest<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut hasher = Xxh3::new();
    for part in parts {
        hasher.update(part.as_bytes());
        hasher.update(&[0]);
    }
    format!("{:016x}", hasher.digest())
}

fn digest_of_code(code: &str, file: &SourceFile) -> String {
    digest(words(code, file.layout()).into_iter().map(|(_, word)| word))
}

fn code_fingerprint(node: &Node, texts: &Texts) -> Option<String> {
    let file = node.file()?;
    Some(digest_of_code(if node.role() == Role::File { texts.of_file(&file.path) } else { texts.code(node) }, file))
}

/// The lines where migrations and models declare `datum`.
fn declarations<'a>(view: View<'a>, datum: &Datum) -> Vec<(&'a SourceFile, u32)> {
    let sites = view.sites(NodeKey::of(&datum.to_string()), Side::In).filter(|site| site.kind == EdgeKind::MapsTo);
    sites.filter_map(|site| Some((view.graph.node(site.other)?.file()?, site.line))).collect()
}

/// Of a table, its columns; of a column, its declarations and how often it was altered.
fn data_fingerprint(view: View<'_>, schema: &Schema, datum: &Datum, texts: &Texts) -> String {
    if datum.column.is_none() {
        return digest(schema.columns(&datum.table));
    }
    let declared = |(file, line): (&SourceFile, u32)| {
        digest_of_code(texts.of_file(&file.path).lines().nth(line.saturating_sub(1) as usize).unwrap_or_default(), file)
    };
    let mut forms: Vec<String> = declarations(view, datum).into_iter().map(declared).collect();
    forms.extend(schema.alterations.get(datum).map(u32::to_string));
    forms.sort();
    digest(forms.iter().map(String::as_str))
}

impl GraphService {
    pub async fn look_up(&self, caller: &Caller, request: LookUpRequest) -> Result<Referents> {
        let opened = self.open(caller, request.graph, Cursor { revision: request.revision, offset: 0 }).await?;
        let (view, overview) = (opened.view(), live_index(&opened)?.overview());
        let found: Vec<(&String, Meaning<'_>)> =
            request.names.iter().filter_map(|name| Some((name, meaning(view, overview, name)?))).collect();
        let mut files = Vec::new();
        for (_, meaning) in found.iter().filter(|_| request.fingerprints) {
            match meaning {
                Meaning::Code(node) => files.extend(node.file()),
                Meaning::Data(datum) => files.extend(declarations(view, datum).into_iter().map(|(file, _)| file)),
                Meaning::Several | Meaning::Gone(_) => {}
            }
        }
        let texts = self.texts_of_files(&caller.workspace, files).await?;
        let referent = |(name, meaning): (&String, Meaning<'_>)| {
            let mut referent = Referent { name: name.clone(), ..Referent::default() };
            match meaning {
                Meaning::Code(node) => {
                    referent.id = node.id.to_string();
                    referent.fingerprint = request.fingerprints.then(|| code_fingerprint(node, &texts)).flatten();
                }
                Meaning::Data(datum) => {
                    referent.id = datum.to_string();
                    referent.fingerprint =
                        request.fingerprints.then(|| data_fingerprint(view, &overview.schema, &datum, &texts));
                }
                Meaning::Several => {}
                Meaning::Gone(fate) => referent.fate = Some(fate.to_owned()),
            }
            referent
        };
        Ok(Referents { referents: found.into_iter().map(referent).collect() })
    }
}
