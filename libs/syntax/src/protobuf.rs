//! Protocol Buffers: services with their methods, and messages with their fields.

use std::sync::LazyLock;

use regex::Regex;

use crate::facts::{
    ContractKind, Def, DefId, Expr, Facts, NodeKind, Party, Role, ScopeId, Span, pascal_case, snake_case,
};
use crate::outline::Outline;
use crate::semantics::Semantics;
use crate::walk::PLAIN;
use crate::{ExtractError, FileId, Language, Manifest, Module, Rules};

/// Comments and strings, which are passed over, and the words and marks between them.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"//.*|(?s:/\*.*?\*/)|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[\w.]+|[{};=()\[\]]"#).expect("a valid pattern")
});
const SCALARS: &str = "bool bytes double fixed32 fixed64 float int32 int64 map optional repeated required sfixed32 sfixed64 \
    sint32 sint64 stream string uint32 uint64";
const MAX_NESTING: usize = 50;

/// The key that every `.proto` file provides, and so does code that names gRPC.
pub const USES_RPC: &str = "uses rpc";

/// For the files that declare a service or a message of this name.
pub fn type_key(name: &str) -> String {
    ["proto type:", name].concat()
}

/// The setting that holds the type of `Message.Field`, or of what `Service.Method` gives.
pub fn output_key(holder: &str, member: &str) -> String {
    [holder, ".", &pascal_case(member)].concat()
}

/// The setting that holds the type of what `Service.Method` takes.
pub fn input_key(service: &str, method: &str) -> String {
    output_key(service, method) + "()"
}

static SEMANTICS: Semantics = Semantics { world: "proto", is_schema: true, ..Semantics::DEFAULT };

pub struct Protobuf;

impl Language for Protobuf {
    fn name(&self) -> &'static str {
        "protobuf"
    }

    fn version(&self) -> u32 {
        1
    }

    fn reads(&self, path: &str) -> bool {
        path.ends_with(".proto")
    }

    fn extract(&self, bytes: &[u8]) -> Result<Facts, ExtractError> {
        let source = self.text(bytes);
        let mut outline = Outline::new(&source);
        let all = outline.facts.text("");
        let all = outline.facts.expr(Expr::Module(all));
        outline.facts.wildcard(ScopeId::default(), all);
        outline.facts.package("", ScopeId::default());
        // The definition that each open brace belongs to, and whether the brace is its own.
        let (mut open, mut statement): (Vec<(DefId, bool)>, Vec<&str>) = (Vec::new(), Vec::new());
        for token in TOKEN.find_iter(&source).map(|it| it.as_str()).filter(|it| !it.starts_with('/')) {
            let (parent, end) = (open.last().map(|(def, _)| *def).unwrap_or_default(), outline.span(token).end);
            match token {
                "{" | ";" => {
                    let def = declare(&mut outline, parent, &std::mem::take(&mut statement), end)
                        .filter(|_| open.len() < MAX_NESTING);
                    open.extend((token == "{").then_some((def.unwrap_or(parent), def.is_some())));
                }
                "}" => {
                    statement.clear();
                    open.pop().filter(|(_, is_own)| *is_own).into_iter().for_each(|(def, _)| outline.end(def, end));
                }
                _ => statement.push(token),
            }
        }
        Ok(outline.finish())
    }

    fn rules(&self) -> &'static dyn Rules {
        &Protobuf
    }

    fn semantics(&self) -> &'static Semantics {
        &SEMANTICS
    }
}

/// Defines what one statement declares, and gives it unless it is a field.
fn declare(outline: &mut Outline<'_>, parent: DefId, words: &[&str], end: u32) -> Option<DefId> {
    let extent = Span { start: outline.span(words.first()?).start, end };
    let holder = outline.facts.facts().name(parent).to_owned();
    let in_class = outline.facts.facts().def(parent).role == Role::Class;
    match words {
        ["service" | "message" | "enum", name] => {
            let kind = if words[0] == "message" { NodeKind::Schema } else { NodeKind::Class };
            Some(outline.define(parent, name, extent, Def { kind, role: Role::Class, ..Def::default() }))
        }
        ["rpc", name, rest @ ..] if in_class => {
            let def = outline.define(
                parent,
                name,
                extent,
                Def { kind: NodeKind::Function, role: Role::Function, ..Def::default() },
            );
            let (input, output) = rest.split_at(rest.iter().position(|word| *word == "returns")?);
            for (key, written) in [(input_key(&holder, name), input), (output_key(&holder, name), &output[1..])] {
                typed(outline, def, &key, written);
            }
            let line = outline.line(name);
            outline.facts.party(def, line, ContractKind::Rpc, Party::Declares, &output_key(&holder, name));
            Some(def)
        }
        ["option" | "reserved" | "extensions", ..] => None,
        _ if in_class => {
            let (name, written) = words[..words.iter().position(|word| *word == "=")?].split_last()?;
            let def = outline.field(
                parent,
                name,
                extent,
                if written.is_empty() { NodeKind::EnumMember } else { NodeKind::Field },
            );
            outline.bind_field(def, PLAIN);
            typed(outline, def, &output_key(&holder, name), written);
            let line = outline.line(name);
            outline.facts.party(def, line, ContractKind::Field, Party::Declares, &output_key(&holder, name));
            None
        }
        _ => None,
    }
}

/// Leaves a site for the message that is named among `words`, and keeps its name under `key`.
fn typed(outline: &mut Outline<'_>, owner: DefId, key: &str, words: &[&str]) {
    let mut named =
        words.iter().filter(|word| word.contains(char::is_alphabetic) && !SCALARS.split(' ').any(|it| it == **word));
    let name = named.next_back().and_then(|name| name.rsplit('.').next());
    outline.facts.set(key, name.unwrap_or_default());
    if let Some(name) = name {
        let scope = outline.facts.facts().def(outline.facts.facts().def(owner).parent).scope;
        let message = outline.facts.name(scope, name);
        outline.refer(owner, message, name);
    }
}

impl Rules for Protobuf {
    fn provides(&self, _: &str, facts: &Facts) -> Vec<String> {
        let types =
            facts.def_ids().filter(|def| facts.def(*def).role == Role::Class).map(|def| type_key(facts.name(def)));
        types.chain([USES_RPC.to_owned()]).collect()
    }

    fn import(&self, _: &str, _: FileId, _: &dyn Manifest) -> Module {
        Module::Namespace(String::new())
    }

    /// Each language's generator spells a field or a method in its own way.
    fn spellings(&self, member: &str, is_field: bool) -> Vec<String> {
        let pascal = pascal_case(member);
        let camel: String = pascal.chars().take(1).flat_map(char::to_lowercase).chain(pascal.chars().skip(1)).collect();
        let accessors = ["Get", "get", "set", "has", "add"]
            .iter()
            .map(|verb| [verb, pascal.as_str()].concat())
            .filter(|_| is_field);
        let mut all: Vec<String> = accessors.collect();
        all.extend([camel, snake_case(member), pascal]);
        all.sort();
        all.dedup();
        all.retain(|spelling| spelling != member);
        all
    }
}
