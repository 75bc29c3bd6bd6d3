//! Databases, tables, collections, object stores and schemas.

use super::root_of;
use crate::facts::{DefId, EdgeKind, Expr, ExprId, NodeKind, SideEffects, SiteKind, slug};
use crate::python::calls::Call;
use crate::python::imports::library_of;
use crate::python::{last_name, literal};
use crate::tree::Node;
use crate::walk::Walker;

const READERS: [&str; 11] = [
    "query",
    "filter",
    "filter_by",
    "find",
    "find_one",
    "select",
    "first",
    "all",
    "exclude",
    "get_object_or_404",
    "select_from",
];
const WRITERS: [&str; 15] = [
    "save",
    "add",
    "commit",
    "insert",
    "update",
    "delete",
    "create",
    "insert_one",
    "insert_many",
    "update_one",
    "update_many",
    "delete_one",
    "bulk_create",
    "get_or_create",
    "update_or_create",
];
/// A receiver with one of these in its name is taken to be a database.
const STORE_WORDS: [&str; 9] =
    ["session", "db", "objects", "query", "cursor", "conn", "collection", "queryset", "repo"];

pub fn data_access(walker: &mut Walker, call: &Call) {
    let receiver = call.receiver();
    let kind = match call.name {
        "model_validate" | "model_validate_json" | "parse_obj" | "parse_raw" | "from_orm" | "validate" => {
            EdgeKind::Validates
        }
        "model_dump" | "model_dump_json" | "to_dict" | "to_json" | "dict" | "dump" => EdgeKind::Transforms,
        name if READERS.contains(&name) => EdgeKind::Reads,
        name if WRITERS.contains(&name) => EdgeKind::Writes,
        "get" | "count" | "values"
            if receiver.is_some_and(|node| matches!(node.field_text("attribute"), "objects" | "query")) =>
        {
            EdgeKind::Reads
        }
        _ => return other_side_effects(walker, call),
    };
    let is_access = matches!(kind, EdgeKind::Reads | EdgeKind::Writes);
    let is_store = receiver.is_some_and(|node| has_word(node.text(), &STORE_WORDS));
    if is_access && (is_store || receiver.is_some() && call.name == "save") {
        walker.owner().side_effects.insert(if kind == EdgeKind::Reads {
            SideEffects::READS_DB
        } else {
            SideEffects::WRITES_DB
        });
    }
    other_side_effects(walker, call);
    // The linker keeps only models, schemas and stores among these.
    let mut subjects = Vec::new();
    if let Expr::Member { of, .. } = walker.facts.facts().expr(call.callee) {
        subjects.push(of);
    }
    if let Some(root) =
        receiver.filter(|node| is_access && !node.is("identifier")).map(root_of).filter(|root| root.text() != "self")
    {
        subjects.push(walker.name(root.text(), root.start()));
    }
    subjects
        .extend(call.positional(0).filter(|_| is_access && (is_store || receiver.is_none())).map(|(_, value)| value));
    subjects.into_iter().for_each(|subject| _ = walker.site(SiteKind::To(kind), subject, call.node));
}

fn other_side_effects(walker: &mut Walker, call: &Call) {
    let Some(receiver) = call.receiver() else { return };
    let effect = match call.name {
        "set" | "setex" | "hset" | "delete" | "expire" | "clear" if has_word(receiver.text(), &["cache", "redis"]) => {
            SideEffects::MUTATES_CACHE
        }
        "emit" | "publish" | "produce" | "basic_publish" | "send_message" | "enqueue" => SideEffects::EMITS_EVENT,
        "get" | "post" | "put" | "patch" | "delete" | "request" | "urlopen"
            if matches!(library_of(walker, root_of(receiver).text()), "requests" | "httpx" | "aiohttp" | "urllib") =>
        {
            SideEffects::CALLS_EXTERNAL
        }
        _ => return,
    };
    walker.owner().side_effects.insert(effect);
}

pub fn data_resource(walker: &mut Walker, call: &Call) -> Option<ExprId> {
    // Few calls are of these names, and only for those is the library looked up.
    let mut library = || library_of(walker, root_of(call.function).text()).to_owned();
    let (kind, backend) = match call.name {
        "create_engine" | "create_async_engine" => (NodeKind::Database, "sql"),
        "connect" if library().starts_with("psycopg") || library() == "asyncpg" => (NodeKind::Database, "postgresql"),
        "connect" if matches!(&*library(), "sqlite3" | "aiosqlite") => (NodeKind::Database, "sqlite"),
        "Redis" | "StrictRedis" | "from_url" if library().ends_with("redis") => (NodeKind::Database, "redis"),
        "MongoClient" | "AsyncIOMotorClient" => (NodeKind::Database, "mongodb"),
        "client" | "resource" if call.literal(0, &["service_name"]) == Some("s3") => (NodeKind::FileStorage, "s3"),
        "Client" if call.receiver().is_some_and(|node| last_name(node.text()) == "storage") => {
            (NodeKind::FileStorage, "gcs")
        }
        "BlobServiceClient" | "from_connection_string" if library() == "azure" => (NodeKind::FileStorage, "azure_blob"),
        "get_collection" | "collection" if call.receiver().is_some() => {
            return Some(collection(walker, call.literal(0, &[])?, call.node));
        }
        "Bucket" | "bucket" | "get_bucket" | "get_container_client" => {
            return Some(bucket(walker, call.literal(0, &[])?, call.node));
        }
        _ => {
            call.literal(usize::MAX, &["Bucket"]).map(|name| bucket(walker, name, call.node));
            return None;
        }
    };
    // Only the scheme of an address is kept: the rest may hold a password.
    let scheme = call.literal(0, &["url"]).and_then(|url| url.split_once("://")?.0.split('+').next());
    let backend = scheme.filter(|_| backend == "sql").unwrap_or(backend);
    let section = if kind == NodeKind::Database { "database" } else { "file_storage" };
    let made_by = call.receiver().filter(|node| node.is("identifier")).map_or(call.name, |_| call.function.text());
    let id = format!("{section}::{backend}::{}", slug(made_by));
    let resource =
        walker.facts.resource(kind, &id, backend, call.node.lines(), &[("kind", backend), ("call", made_by)]);
    Some(use_resource(walker, resource, call.node))
}

/// `db["name"]`.
pub fn framework_subscript(walker: &mut Walker, node: Node) -> Option<ExprId> {
    let name = literal(node.field("subscript")?)?;
    let holder = last_name(node.field_text("value"));
    (matches!(holder, "db" | "database") || holder.ends_with("_db")).then(|| collection(walker, name, node))
}

fn collection(walker: &mut Walker, name: &str, node: Node) -> ExprId {
    let id = format!("collection::{}", slug(name));
    let collection = walker.facts.resource(NodeKind::Collection, &id, name, node.lines(), &[("collection", name)]);
    if let Some(class) = walker.here.class {
        walker.facts.edge(class, EdgeKind::MapsTo, collection, node.line());
    }
    use_resource(walker, collection, node)
}

fn bucket(walker: &mut Walker, name: &str, node: Node) -> ExprId {
    let id = format!("file_storage::{}", slug(name));
    let bucket = walker.facts.resource(NodeKind::FileStorage, &id, name, node.lines(), &[("bucket", name)]);
    use_resource(walker, bucket, node)
}

fn use_resource(walker: &mut Walker, resource: DefId, node: Node) -> ExprId {
    walker.facts.edge(walker.here.owner, EdgeKind::References, resource, node.line());
    walker.facts.expr(Expr::Def(resource))
}

pub fn has_word(text: &str, words: &[&str]) -> bool {
    let mut parts = text.split(|letter: char| !letter.is_alphanumeric()).take(12);
    parts.any(|part| words.iter().any(|word| part.eq_ignore_ascii_case(word)))
}
