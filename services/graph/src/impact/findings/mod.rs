//! What a diff has certainly broken. Each rule compares how a file links before and after, and says nothing in doubt.

pub mod contracts;
mod interfaces;
mod removed;
mod schema;
mod signatures;

use sightline_proto::graph::Finding;

use super::diff::Revisions;

pub fn find(revisions: &Revisions<'_>) -> Vec<Finding> {
    [
        removed::still_used(revisions),
        signatures::misfits(revisions),
        interfaces::unimplemented(revisions),
        schema::apart(revisions),
    ]
    .concat()
}

pub fn finding(rule: &str, file: &str, line: u32, message: String) -> Finding {
    Finding { rule: rule.to_owned(), file: file.to_owned(), line, message, ..Finding::default() }
}

/// `Class.member`, or a name alone.
fn short_name(id: &str) -> String {
    let names =
        id.split("::").skip(1).filter(|name| *name != "class").map(|name| name.split('#').next().unwrap_or(name));
    names.collect::<Vec<_>>().join(".")
}
