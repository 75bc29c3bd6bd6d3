//! What Django's and Alembic's migrations do to the schema.

use crate::facts::{APPLICATION, Datum, SchemaChange};
use crate::python::calls::Call;
use crate::python::{last_name, literal};
use crate::tree::Node;
use crate::walk::Walker;

/// Keeps Alembic's `revision` and `down_revision`, which give its migrations their order.
pub fn revision(walker: &mut Walker, target: Node, value: Node) {
    if let ("revision" | "down_revision", Some(id)) = (target.text(), super::literals(value).first()) {
        walker.facts.set(target.text(), id);
    }
}

pub fn operation(walker: &mut Walker, call: &Call) {
    let changes = match call.receiver().map(Node::text) {
        Some("migrations") => django(call),
        Some("op") if walker.facts.facts().name(walker.here.owner) == "upgrade" => alembic(call),
        _ => None,
    };
    changes.into_iter().flatten().for_each(|change| walker.facts.change_schema(&change, call.node.line()));
}

fn keyword<'a>(call: Node<'a>, name: &str) -> Option<&'a str> {
    literal(call.inside("arguments").find(|argument| argument.field_text("name") == name)?.field("value")?)
}

/// The column of the field `name` that `field` makes. A relation of many to many has none.
pub fn django_column(name: &str, field: Node) -> Option<String> {
    let usual = match last_name(field.field_text("function")) {
        "ManyToManyField" => return None,
        "ForeignKey" | "OneToOneField" => format!("{name}_id"),
        _ => name.to_owned(),
    };
    Some(keyword(field, "db_column").map_or(usual, str::to_owned))
}

fn django(call: &Call) -> Option<Vec<SchemaChange>> {
    let text = |index, key: &str| call.literal(index, &[key]);
    let node = |index, key: &str| call.keyword(key).or(call.positional(index)).map(|(node, _)| node);
    let table_of = |model: &str| format!("{APPLICATION}_{model}");
    let table = table_of(text(0, "model_name").or(text(0, "name")).or(text(0, "old_name"))?);
    // The operation does not say whether the field is a relation, so both of its possible columns are meant.
    let either = |name: &str| [Datum::column(&table, name), Datum::column(&table, &format!("{name}_id"))];
    Some(match call.name {
        // With a table of its own name, the model says where it is.
        "CreateModel"
            if node(2, "options").is_some_and(|it| it.text().contains("db_table") || it.text().contains("proxy")) =>
        {
            return None;
        }
        "CreateModel" => {
            let columns =
                node(1, "fields")?.children().filter_map(|pair| django_column(literal(pair.first()?)?, pair.last()?));
            let columns = columns.map(|column| Datum::column(&table, &column));
            std::iter::once(Datum::table(&table)).chain(columns).map(SchemaChange::Add).collect()
        }
        "DeleteModel" => vec![SchemaChange::Drop(Datum::table(&table))],
        "RenameModel" => {
            vec![SchemaChange::Rename(Datum::table(&table), Datum::table(&table_of(text(1, "new_name")?)))]
        }
        "AddField" => {
            vec![SchemaChange::Add(Datum::column(&table, &django_column(text(1, "name")?, node(2, "field")?)?))]
        }
        "AlterField" => {
            vec![SchemaChange::Alter(Datum::column(&table, &django_column(text(1, "name")?, node(2, "field")?)?))]
        }
        "RemoveField" => either(text(1, "name")?).map(SchemaChange::Drop).into(),
        "RenameField" => {
            let pairs = either(text(1, "old_name")?).into_iter().zip(either(text(2, "new_name")?));
            pairs.map(|(old, new)| SchemaChange::Rename(old, new)).collect()
        }
        _ => return None,
    })
}

fn alembic(call: &Call) -> Option<Vec<SchemaChange>> {
    let table = call.literal(0, &["table_name"])?;
    let columns =
        call.arguments.iter().map(|(node, _)| *node).filter(|node| last_name(node.field_text("function")) == "Column");
    let added = columns
        .filter_map(|column| literal(column.inside("arguments").next()?))
        .map(|name| SchemaChange::Add(Datum::column(table, name)));
    let column = || Some(Datum::column(table, call.literal(1, &["column_name"])?));
    Some(match call.name {
        "create_table" => std::iter::once(SchemaChange::Add(Datum::table(table))).chain(added).collect(),
        "add_column" => added.collect(),
        "drop_table" => vec![SchemaChange::Drop(Datum::table(table))],
        "rename_table" => vec![SchemaChange::Rename(Datum::table(table), Datum::table(call.literal(1, &[])?))],
        "drop_column" => vec![SchemaChange::Drop(column()?)],
        "alter_column" => vec![match call.literal(usize::MAX, &["new_column_name"]) {
            Some(new) => SchemaChange::Rename(column()?, Datum::column(table, new)),
            None => SchemaChange::Alter(column()?),
        }],
        _ => return None,
    })
}
