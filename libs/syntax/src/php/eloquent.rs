//! Eloquent's models and Laravel's migrations.

use super::declarations::members;
use super::{arguments, class_constant, instance_named, literal, literals};
use crate::facts::{Datum, DefId, EdgeKind, Expr, NodeKind, Role, SchemaChange, Strength, snake_case};
use crate::frameworks::plural;
use crate::frameworks::rows::is_among;
use crate::tree::Node;
use crate::walk::{UNKNOWN, Walker};

const TO_ONE: &str = "belongsTo hasOne morphOne hasOneThrough";
const TO_MANY: &str = "hasMany belongsToMany morphMany morphToMany morphedByMany hasManyThrough";
const NO_COLUMNS: &str = "comment dropForeign dropIndex dropPrimary dropUnique engine foreign fullText index primary \
    renameIndex spatialIndex unique";

/// `active` for `Active`, and none for a name that has no capital.
pub fn uncapitalised(name: &str) -> Option<String> {
    let mut letters = name.chars();
    Some(letters.next().filter(|first| first.is_uppercase())?.to_lowercase().chain(letters).collect())
}

/// `active` for `scopeActive`, and `full_name` for `getFullNameAttribute`.
pub fn derived_name(method: &str) -> Option<String> {
    let accessed =
        method.strip_prefix("get").or(method.strip_prefix("set")).and_then(|it| it.strip_suffix("Attribute"));
    let accessed = accessed.filter(|it| !it.is_empty()).map(snake_case);
    accessed.or_else(|| uncapitalised(method.strip_prefix("scope")?))
}

/// Binds the other names under which a model's method is reached: as a relation, an accessor or a scope.
pub fn method(walker: &mut Walker, node: Node, def: DefId) {
    let (name, Some(scope)) = (node.field_text("name"), members(walker)) else { return };
    let returned = node.field("body").and_then(Node::last).filter(|it| it.is("return_statement")).and_then(Node::first);
    let first =
        std::iter::successors(returned, |call| call.field("object")).find(|it| it.field_text("object") == "$this");
    let (kind, related) = first.map_or(("", None), |call| (call.field_text("name"), arguments(call).first().copied()));
    if is_among(TO_ONE, kind) || is_among(TO_MANY, kind) || kind == "morphTo" {
        let one = related.and_then(class_constant).map_or(UNKNOWN, |class| instance_named(walker, class));
        let mut of_related = |class: &str| {
            let class = walker.import("Illuminate.Database.Eloquent", class);
            walker.instance(class, vec![one, one])
        };
        let (many, query) = (of_related("Collection"), of_related("Builder"));
        walker.facts.def_mut(def).result = Some(query);
        let value = if is_among(TO_MANY, kind) { many } else { one };
        walker.bind_symbol(scope, name, value, Strength::Declared, Some(def));
    } else if node.field_text("return_type") == "Attribute" {
        walker.bind_symbol(scope, &snake_case(name), UNKNOWN, Strength::Declared, Some(def));
    } else if let Some(derived) = derived_name(name) {
        let method = walker.facts.expr(Expr::Def(def));
        match name.get(..3) {
            Some("get") => {
                let value = walker.facts.expr(Expr::Call { callee: method, arguments: Default::default() });
                walker.bind_symbol(scope, &derived, value, Strength::Declared, Some(def))
            }
            Some("sco") => walker.bind(&derived, method, Strength::Item),
            _ => {}
        }
    }
}

/// Maps a model to its table, and its attributes to columns. Call inside the class, after its body.
pub fn model(walker: &mut Walker, node: Node) {
    let (class, Some(scope)) = (walker.here.owner, members(walker)) else { return };
    let setting = |name: &str| {
        let mut elements = node.inside("body").filter_map(|it| it.child("property_element"));
        elements.find(|it| it.field_text("name") == name)?.field("default_value")
    };
    let base = node.child("base_clause").and_then(Node::first).map_or("", Node::text);
    let extends_model = is_among("Model Authenticatable Pivot", base.rsplit('\\').next().unwrap_or(base));
    let is_model = extends_model || !base.is_empty() && setting("$fillable").is_some();
    if !is_model || node.has("abstract_modifier") || node.field_text("name") == "Model" {
        return;
    }
    for attribute in setting("$fillable").into_iter().flat_map(Node::children) {
        match literal(attribute) {
            Some(name) if walker.bound_in(scope, name).is_some() => _ = walker.member(walker.here.this, name),
            Some(name) => _ = walker.declaring(attribute, NodeKind::Field, |walker| walker.variable(name, UNKNOWN, 0)),
            None => {}
        }
    }
    let table =
        setting("$table").and_then(literal).map_or_else(|| plural(&snake_case(node.field_text("name"))), str::to_owned);
    // A property that PHP itself declares is a setting of the model, and no attribute.
    let is_attribute = |def: &DefId| {
        let def = walker.def(*def);
        let is_written = node.inside("body").any(|it| it.start() == def.extent.start);
        (def.parent, def.role, def.kind) == (class, Role::Variable, NodeKind::Field) && !is_written
    };
    for field in walker.facts.facts().def_ids().skip(class.0 as usize).filter(is_attribute).collect::<Vec<_>>() {
        let name = walker.facts.facts().name(field).to_owned();
        walker.facts.maps_column(field, &name);
    }
    walker.owner().kind = NodeKind::Model;
    walker.facts.touch(class, EdgeKind::MapsTo, &Datum::table(&table), node.line());
    walker.facts.maps_table(class, &table, None);
}

/// `Schema::create('users', function ($table) { … })` and the like, in a migration's `up`.
pub fn call(walker: &mut Walker, node: Node, name: &str) -> Option<()> {
    let scope = node.field("scope")?.text();
    let given = arguments(node);
    let table = literal(*given.first()?)?;
    if (scope, name) == ("DB", "table") {
        walker.facts.touch(walker.here.owner, EdgeKind::Reads, &Datum::table(table), node.line());
    }
    if scope != "Schema" || walker.facts.facts().name(walker.here.owner) == "down" {
        return None;
    }
    let change = match name {
        "create" => {
            walker.facts.table(table, node.lines());
            Some(SchemaChange::Add(Datum::table(table)))
        }
        "drop" | "dropIfExists" => Some(SchemaChange::Drop(Datum::table(table))),
        "rename" => Some(SchemaChange::Rename(Datum::table(table), Datum::table(literal(*given.get(1)?)?))),
        _ => None,
    };
    change.into_iter().for_each(|change| walker.facts.change_schema(&change, node.line()));
    for statement in given.get(1)?.inside("body") {
        let chain: Vec<Node> = std::iter::successors(statement.first(), |call| call.field("object")).collect();
        if let [.., first, _] = chain[..] {
            column(walker, table, first, chain.iter().any(|it| it.field_text("name") == "change"));
        }
    }
    Some(())
}

fn column(walker: &mut Walker, table: &str, call: Node, is_altered: bool) {
    let (verb, line) = (call.field_text("name"), call.line());
    let named: Vec<&str> = arguments(call).into_iter().flat_map(literals).collect();
    let datum = |name: &str| Datum::column(table, name);
    let added: Vec<String> = match (verb, &named[..]) {
        ("dropColumn", _) => {
            return named.iter().for_each(|name| walker.facts.change_schema(&SchemaChange::Drop(datum(name)), line));
        }
        ("renameColumn", [old, new]) => {
            walker.facts.column(table, new, line);
            return walker.facts.change_schema(&SchemaChange::Rename(datum(old), datum(new)), line);
        }
        _ if is_among(NO_COLUMNS, verb) || verb.starts_with("drop") => return,
        (_, [name, ..]) if is_altered => return walker.facts.change_schema(&SchemaChange::Alter(datum(name)), line),
        ("morphs" | "nullableMorphs", [name, ..]) => vec![format!("{name}_id"), format!("{name}_type")],
        (_, [name, ..]) => vec![(*name).to_owned()],
        ("id", _) => vec!["id".to_owned()],
        ("timestamps" | "nullableTimestamps", _) => vec!["created_at".to_owned(), "updated_at".to_owned()],
        ("softDeletes", _) => vec!["deleted_at".to_owned()],
        _ => return,
    };
    for name in added {
        walker.facts.column(table, &name, line);
        walker.facts.change_schema(&SchemaChange::Add(datum(&name)), line);
    }
}
