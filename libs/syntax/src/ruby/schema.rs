//! Active Record. Each table of `schema.rb` is a class with a field for each column, and its model inherits from that.

use super::macros::bind_accessor;
use super::{block_of, constants, named, word};
use crate::facts::{Datum, EdgeKind, Expr, ExprId, NodeKind, SchemaChange, Traits, snake_case};
use crate::frameworks::plural;
use crate::frameworks::rows::is_among;
use crate::tree::Node;
use crate::walk::{PLAIN, UNKNOWN, Walker};

/// The namespace of the tables.
const SCHEMA: &str = "<schema>";
const NO_COLUMNS: &str = "check_constraint foreign_key index remove_index unique_constraint";

/// If the class `node` is a model, maps it to its table and gives the base that has its columns.
pub fn model(walker: &mut Walker, node: Node, name: &str) -> Option<ExprId> {
    let setting = |name: &str| node.inside("body").find(|it| it.field_text("left") == name)?.field("right");
    let is_model = matches!(node.inside("superclass").next()?.text(), "ApplicationRecord" | "ActiveRecord::Base");
    if !is_model || name == "ApplicationRecord" || setting("self.abstract_class").is_some() {
        return None;
    }
    let table = setting("self.table_name").and_then(word).map_or_else(|| plural(&snake_case(name)), str::to_owned);
    walker.owner().kind = NodeKind::Model;
    walker.facts.touch(walker.here.owner, EdgeKind::MapsTo, &Datum::table(&table), node.line());
    let columns = walker.quietly(|walker| walker.import(SCHEMA, &table));
    Some(walker.instance(columns, Vec::new()))
}

/// The columns that `t.string "title"` and the like add.
fn columns<'n>(call: Node<'n>) -> Vec<std::borrow::Cow<'n, str>> {
    match call.field_text("method") {
        verb if call.field("receiver").is_none() || is_among(NO_COLUMNS, verb) || verb.starts_with("remove") => {
            Vec::new()
        }
        "timestamps" => vec!["created_at".into(), "updated_at".into()],
        "references" | "belongs_to" => named(call).map(|name| format!("{name}_id").into()).collect(),
        "column" => named(call).take(1).map(Into::into).collect(),
        _ => named(call).map(Into::into).collect(),
    }
}

/// Call after walking the call `node`.
pub fn call(walker: &mut Walker, node: Node, verb: &str) {
    if verb == "define" && node.field_text("receiver").starts_with("ActiveRecord::Schema") {
        let tables = block_of(node).filter(|it| it.field_text("method") == "create_table");
        return tables.for_each(|table| _ = table_class(walker, table));
    }
    if is_among("change up", walker.facts.facts().name(walker.here.owner)) && node.field("receiver").is_none() {
        migrate(walker, node, verb);
    }
}

fn table_class(walker: &mut Walker, node: Node) -> Option<()> {
    let table = named(node).next()?;
    let members = |walker: &mut Walker| {
        let written = block_of(node).flat_map(|call| columns(call).into_iter().map(move |name| (call, name)));
        let key = super::option(node, "id")
            .is_none_or(|id| !id.is("false"))
            .then(|| (node.field("method").unwrap_or(node), "id".into()));
        for (call, name) in key.into_iter().chain(written) {
            walker.claim(&name);
            let Some(field) = walker.declaring(call, NodeKind::Field, |walker| walker.symbol(&name)) else { continue };
            for ending in ["", "?", "_changed?", "_was"] {
                bind_accessor(walker, &[&name, ending].concat(), field, Vec::new(), PLAIN);
            }
            bind_accessor(walker, &[&name, "="].concat(), field, vec![UNKNOWN], PLAIN);
            walker.facts.maps_column(field, &name);
        }
        walker.facts.maps_table(walker.here.owner, table, None);
        walker.facts.touch(walker.here.owner, EdgeKind::MapsTo, &Datum::table(table), node.line());
    };
    let class = walker.class(node, table, Traits::default(), |_| Vec::new(), members);
    if let Expr::Def(def) = walker.expr(class) {
        let header = node.text().lines().next().unwrap_or_default();
        walker.facts.def_mut(def).signature = walker.facts.text(header);
        walker.facts.def_mut(def).body_at = node.start() + header.len() as u32;
    }
    constants::bind(walker, SCHEMA, table, class, None);
    Some(())
}

fn migrate(walker: &mut Walker, node: Node, verb: &str) -> Option<()> {
    let given: Vec<&str> = named(node).collect();
    let (table, line) = (*given.first()?, node.line());
    let column = |index: usize| given.get(index).map(|name| Datum::column(table, name));
    let mut added = Vec::new();
    let change = match verb {
        "create_table" | "change_table" => {
            added.extend(
                block_of(node).flat_map(|call| columns(call).into_iter().map(move |it| (it.into_owned(), call.line()))),
            );
            (verb == "create_table").then(|| SchemaChange::Add(Datum::table(table)))
        }
        "add_column" | "add_reference" => {
            added.push(([*given.get(1)?, if verb == "add_reference" { "_id" } else { "" }].concat(), line));
            None
        }
        "drop_table" => Some(SchemaChange::Drop(Datum::table(table))),
        "rename_table" => Some(SchemaChange::Rename(Datum::table(table), Datum::table(given.get(1)?))),
        "remove_column" => Some(SchemaChange::Drop(column(1)?)),
        "remove_reference" => Some(SchemaChange::Drop(Datum::column(table, &format!("{}_id", given.get(1)?)))),
        "rename_column" => Some(SchemaChange::Rename(column(1)?, column(2)?)),
        "change_column" | "change_column_null" | "change_column_default" => Some(SchemaChange::Alter(column(1)?)),
        _ => None,
    };
    change.into_iter().for_each(|change| walker.facts.change_schema(&change, line));
    for (name, line) in added {
        walker.facts.column(table, &name, line);
        walker.facts.change_schema(&SchemaChange::Add(Datum::column(table, &name)), line);
    }
    Some(())
}
