//! The tables of models that are declared by annotation or convention: JPA, TypeORM, Entity Framework, GORM and Drizzle.

use super::annotation::{Annotation, on};
use super::call::{Call, parts};
use super::plural;
use super::rows::is_among;
use crate::facts::{
    Builder, Datum, DefId, EdgeKind, Expr, ExprId, Facts, Naming, NodeKind, Role, SiteKind, States, Traits, snake_case,
};

pub const NAMES: &str = "mysqlTable pgTable sqliteTable";
pub const PRISMA_QUERIES: &str = "aggregate count create createMany delete deleteMany findFirst findFirstOrThrow findMany \
    findUnique findUniqueOrThrow groupBy update updateMany upsert";
const PRISMA_WRITES: &str = "create createMany delete deleteMany update updateMany upsert";
const NO_COLUMN: &str = "Transient NotMapped OneToMany ManyToMany ElementCollection";

pub fn apply(builder: &mut Builder, annotations: &[Annotation]) {
    for class in builder.facts().def_ids() {
        if builder.facts().def(class).role == Role::Class {
            let own = on(annotations, class);
            let columns = columns(builder, class, own);
            entity(builder, class, own, &columns);
            gorm_model(builder, class, own);
        }
    }
    database_sets(builder);
}

/// States the columns that annotations give to the class's fields, and gives their names and lines.
fn columns(builder: &mut Builder, class: DefId, annotations: &[Annotation]) -> Vec<(String, u32)> {
    let mut columns = Vec::new();
    for annotation in annotations.iter().filter(|annotation| !annotation.field.is_empty()) {
        let (name, field) = (annotation.name(), &annotation.field);
        // TypeORM's first string is the column's type; JPA's and Entity Framework's is its name.
        let is_named =
            annotation.text.contains("name") || annotation.text.contains('"') && field.starts_with(char::is_uppercase);
        let explicit = annotation.strings(&["name"]).last().copied().filter(|_| is_named);
        let gorm = annotation.text.split_once("gorm:\"").map(|(_, rest)| rest.split('"').next().unwrap_or_default());
        let column = match gorm {
            Some("-") => String::new(),
            Some(tag) if let Some(name) = tag.split(';').find_map(|part| part.trim().strip_prefix("column:")) => {
                name.to_owned()
            }
            _ if is_among(NO_COLUMN, name) => String::new(),
            _ if name.ends_with("Column") || name == "Id" => {
                columns.push((explicit.map_or_else(|| snake_case(field), str::to_owned), annotation.line));
                explicit.map_or_else(|| snake_case(field), str::to_owned)
            }
            _ if matches!(name, "ManyToOne" | "OneToOne") => snake_case(field) + "_id",
            _ => continue,
        };
        let member = annotation.member(builder.facts());
        if member != class {
            builder.maps_column(member, &column);
        }
    }
    columns
}

fn entity(builder: &mut Builder, class: DefId, annotations: &[Annotation], columns: &[(String, u32)]) {
    let named =
        |name: &str| annotations.iter().find(|annotation| annotation.field.is_empty() && annotation.name() == name);
    let Some(mark) = named("Table").or(named("Entity")) else { return };
    let table = mark
        .strings(&["name"])
        .first()
        .map_or_else(|| snake_case(builder.facts().name(class)), |name| (*name).to_owned());
    builder.def_mut(class).kind = NodeKind::Model;
    let node = builder.table(&table, (mark.line, mark.line));
    builder.edge(class, EdgeKind::MapsTo, node, mark.line);
    for (column, line) in columns {
        builder.column(&table, column, *line);
    }
    // TypeORM's decorators are calls, and it maps only the fields that have one.
    let maps_all = named("Entity").is_none_or(|entity| !entity.text.ends_with(')') || entity.text.contains('='));
    builder.maps_table(
        class,
        &table,
        maps_all.then_some(if named("Entity").is_some() { Naming::SnakeCase } else { Naming::Same }),
    );
}

/// A struct that embeds `gorm.Model` or has GORM's tags. Its table is its name in the plural, or what `TableName` gives.
fn gorm_model(builder: &mut Builder, class: DefId, annotations: &[Annotation]) {
    let facts = builder.facts();
    let embeds = facts.def(class).bases.iter().any(|base| {
        matches!(facts.expr(*base), Expr::InstanceOf(of) if matches!(facts.expr(of), Expr::Member { of, .. } if facts.last_name(of) == Some("gorm")))
    });
    if !embeds && !annotations.iter().any(|annotation| annotation.text.contains("gorm:\"")) {
        return;
    }
    let id = [facts.name(class), "::TableName"].concat();
    let named =
        facts.defs.iter().find(|def| facts.text(def.id) == id).and_then(|def| facts.spelling(*def.returns.first()?));
    let table = named.map_or_else(|| plural(&snake_case(facts.name(class))), str::to_owned);
    let line = facts.def(class).lines.0;
    builder.touch(class, EdgeKind::MapsTo, &Datum::table(&table), line);
    builder.maps_table(class, &table, Some(Naming::SnakeCase));
}

/// Entity Framework's `DbSet<Order> Orders` names the table of `Order`.
fn database_sets(builder: &mut Builder) {
    for member in builder.facts().def_ids() {
        let (facts, def) = (builder.facts(), builder.facts().def(member));
        let written = Some(facts.text(def.signature)).filter(|_| def.traits.contains(Traits::PROPERTY));
        let Some((class, _)) = written.and_then(|it| it.split_once("DbSet<")?.1.split_once('>')) else { continue };
        let (class, table, lines, scope) =
            (class.to_owned(), facts.text(def.name).to_owned(), def.lines, facts.def(def.parent).scope);
        let (node, class, name) = (builder.table(&table, lines), builder.name(scope, &class), builder.text(&table));
        builder.site(node, SiteKind::From(EdgeKind::MapsTo), class, lines.0);
        builder.edge(member, EdgeKind::MapsTo, node, lines.0);
        builder.state(member, lines.0, States::Table { class, name, naming: Some(Naming::Same) });
    }
}

pub fn from_call(builder: &mut Builder, call: &Call) -> Option<()> {
    if is_among(NAMES, &call.name) { drizzle_table(builder, call) } else { prisma_query(builder, call) }
}

/// `pgTable("users", { fullName: text("full_name") })`.
fn drizzle_table(builder: &mut Builder, call: &Call) -> Option<()> {
    let (facts, line) = (builder.facts(), call.site.line);
    let table = facts.spelling(call.positional(0)?)?.to_owned();
    let Expr::Mapping(entries) = facts.expr(call.positional(1)?) else { return None };
    let columns: Vec<String> = facts
        .list(entries)
        .as_chunks()
        .0
        .iter()
        .filter_map(|[key, value]| drizzle_column(facts, key.value(), value.value()))
        .map(str::to_owned)
        .collect();
    let holder = facts
        .initialisers
        .iter()
        .find(|it| it.owner == call.site.owner && it.span.contains(call.site.span.start))?
        .holder;
    builder.touch(holder, EdgeKind::MapsTo, &Datum::table(&table), line);
    columns.iter().for_each(|column| _ = builder.column(&table, column, line));
    Some(())
}

/// The column that `member` is, if `table` makes a Drizzle table.
pub fn drizzle_member(facts: &Facts, table: ExprId, member: &str) -> Option<Datum> {
    let (_, _, [name, columns, ..]) = parts(facts, table).filter(|(maker, ..)| is_among(NAMES, maker))? else {
        return None;
    };
    let Expr::Mapping(entries) = facts.expr(columns.value()) else { return None };
    let [key, value] =
        facts.list(entries).as_chunks().0.iter().find(|[key, _]| facts.spelling(key.value()) == Some(member))?;
    Some(Datum::column(facts.spelling(name.value())?, drizzle_column(facts, key.value(), value.value())?))
}

/// The name that the first call of a column's chain gives, or else its key.
fn drizzle_column(facts: &Facts, key: ExprId, value: ExprId) -> Option<&str> {
    let (_, _, arguments) =
        std::iter::successors(parts(facts, value), |(_, receiver, _)| parts(facts, (*receiver)?)).last()?;
    arguments.first().and_then(|name| facts.spelling(name.value())).or(facts.spelling(key))
}

/// `prisma.order.findMany(…)`. The linker puts the schema's table in the place of the model's name.
fn prisma_query(builder: &mut Builder, call: &Call) -> Option<()> {
    let facts = builder.facts();
    let Expr::Member { of, name: model, .. } = facts.expr(call.receiver?) else { return None };
    let is_typed = matches!(facts.expr(call.site.expr), Expr::Call { callee, .. } if matches!(facts.expr(callee), Expr::Otherwise { .. }));
    let is_named = facts.last_name(of).is_some_and(|client| client.ends_with("prisma"));
    if !is_typed {
        return None;
    }
    builder.state(
        call.site.owner,
        call.site.line,
        States::Query { model, writes: is_among(PRISMA_WRITES, &call.name), is_certain: is_named },
    );
    Some(())
}
