//! The tables and columns of Django's, SQLAlchemy's and SQLModel's models.

use super::frameworks;
use super::migrations::django_column;
use super::web::renders;
use crate::facts::{APPLICATION, Datum, EdgeKind, Naming, NodeKind, snake_case};
use crate::python::{in_class, last_name, literal};
use crate::tree::Node;
use crate::walk::Walker;

/// A class attribute that names its table or template.
pub fn table_mapping(walker: &mut Walker, target: Node, value: Node) {
    let Some(name) = literal(value).filter(|_| in_class(walker)) else { return };
    let (here, line) = (walker.here.owner, target.line());
    let model = match target.text() {
        "template_name" => return renders(walker, name, line),
        "__tablename__" => here,
        "db_table" if walker.text(walker.here.prefix).ends_with("::Meta::") => walker.owner().parent,
        "db_table" => here,
        _ => return,
    };
    frameworks(walker).tables.insert(model, name.to_owned());
    let table = walker.facts.table(name, target.lines());
    walker.facts.def_mut(model).kind = NodeKind::Model;
    walker.facts.edge(model, EdgeKind::MapsTo, table, line);
    if target.text() == "__tablename__" {
        let (class, lines) = (walker.owner().name, walker.owner().lines);
        let class = walker.facts.facts().text(class).to_owned();
        let twin =
            walker.facts.resource(NodeKind::Model, &format!("model::{class}"), &class, lines, &[("table", name)]);
        walker.facts.edge(twin, EdgeKind::MapsTo, table, line);
    }
}

pub fn model_field(walker: &mut Walker, target: Node, value: Node) {
    let (maker, name) = (value.field_text("function"), target.text());
    let arguments = || value.field("arguments").into_iter().flat_map(Node::children);
    let column = match maker.strip_prefix("models.") {
        _ if !in_class(walker) => return,
        _ if matches!(last_name(maker), "Column" | "mapped_column") => {
            arguments().next().and_then(literal).unwrap_or(name).to_owned()
        }
        _ if last_name(maker) == "Relationship" => String::new(),
        Some(field) if field.ends_with("Field") || field == "ForeignKey" => {
            django_column(name, value).unwrap_or_default()
        }
        _ => return,
    };
    if let Some(field) = walker.bound_in(walker.here.scope, name).and_then(|local| local.declares) {
        walker.facts.maps_column(field, &column);
    }
    if column.is_empty() {
        return;
    }
    if maker.starts_with("models.") {
        walker.owner().kind = NodeKind::Model;
    }
    let model = walker.here.owner;
    frameworks(walker).columns.entry(model).or_default().push((column, target.line()));
}

/// Call inside the class, after its body.
pub fn finish_model(walker: &mut Walker, class: &str, node: Node) {
    let model = walker.here.owner;
    let columns = frameworks(walker).columns.remove(&model).unwrap_or_default();
    let is_set = |key: &str, within: Node| {
        within.descendants().any(|it| {
            it.first().is_some_and(|name| name.text() == key) && it.last().is_some_and(|value| value.is("true"))
        })
    };
    let maps_all = node.field("superclasses").is_some_and(|header| is_set("table", header)).then_some(Naming::Same);
    let mut metas = node.inside("body").filter(|it| it.field_text("name") == "Meta");
    // A subclass with no key of its own lives in the table of its base.
    let shares_table = node.text().contains("polymorphic_identity") && !is_set("primary_key", node);
    let has_no_table = shares_table || metas.any(|meta| is_set("abstract", meta) || is_set("proxy", meta));
    if let Some(table) = frameworks(walker).tables.remove(&model) {
        columns.iter().for_each(|(column, line)| _ = walker.facts.column(&table, column, *line));
        walker.facts.maps_table(model, &table, maps_all);
    } else if maps_all.is_some() {
        walker.owner().kind = NodeKind::Model;
        walker.facts.touch(model, EdgeKind::MapsTo, &Datum::table(class), node.line());
        walker.facts.maps_table(model, class, maps_all);
    } else if let Some((_, line)) =
        columns.first().filter(|_| walker.def(model).kind == NodeKind::Model && !has_no_table)
    {
        // Flask-SQLAlchemy names a table after its class alone.
        let table = if node.text().contains("models.") { format!("{APPLICATION}_{class}") } else { snake_case(class) };
        walker.facts.touch(model, EdgeKind::MapsTo, &Datum::table(&table), *line);
        columns.iter().for_each(|(column, line)| {
            walker.facts.touch(model, EdgeKind::MapsTo, &Datum::column(&table, column), *line)
        });
        walker.facts.maps_table(model, &table, None);
    }
}
