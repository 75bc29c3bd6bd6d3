//! Statements that create, change and drop tables and views.

use super::queries;
use super::tokens::{Token, items};
use crate::facts::{Builder, Datum, DefId, EdgeKind, SchemaChange};

/// In a list of columns, these start a constraint.
const CONSTRAINTS: [&str; 10] =
    ["constraint", "primary", "foreign", "unique", "check", "key", "index", "like", "exclude", "fulltext"];

/// `tokens` without the optional words at their start.
fn skip(tokens: &[Token]) -> &[Token] {
    &tokens[tokens.iter().take_while(|token| token.is_any(&["if", "not", "exists", "only", "column"])).count()..]
}

pub fn record(builder: &mut Builder, owner: DefId, statement: &[Token]) -> Option<()> {
    let noun = statement.iter().take(6).position(|token| token.is_any(&["table", "view"]))?;
    let (name, rest) = skip(&statement[noun + 1..]).split_first()?;
    let (table, lines) = (name.name()?, (statement[0].line, statement.last()?.line));
    if owner != DefId::default() {
        builder.touch(owner, EdgeKind::Writes, &Datum::table(table), lines.0);
    }
    if statement[0].is("drop") {
        builder.change_schema(&SchemaChange::Drop(Datum::table(table)), lines.0);
    } else if statement[0].is("alter") {
        items(rest).into_iter().for_each(|action| _ = alter(builder, table, action));
    } else if statement[noun].is("view") {
        let view = builder.view(table, lines);
        builder.change_schema(&SchemaChange::Add(Datum::table(table)), lines.0);
        queries::record(builder, view, rest);
    } else if rest.first()?.is_mark('(') || rest[0].is("as") {
        let created = builder.table(table, lines);
        builder.change_schema(&SchemaChange::Add(Datum::table(table)), lines.0);
        if rest[0].is("as") {
            queries::record(builder, created, rest);
        } else {
            items(&rest[1..]).into_iter().for_each(|definition| _ = add_column(builder, table, definition));
        }
    }
    Some(())
}

fn add_column(builder: &mut Builder, table: &str, definition: &[Token]) -> Option<()> {
    // `key` is a fair name for a column, when a type follows rather than a list of columns.
    let has_list = definition.iter().skip(1).take(2).any(|token| token.is_mark('('))
        && definition.iter().skip(2).take(2).any(|token| token.name().is_some());
    let first = definition.first().filter(|first| !first.is_any(&CONSTRAINTS) || first.is("key") && !has_list)?;
    builder.column(table, first.name()?, first.line);
    builder.change_schema(&SchemaChange::Add(Datum::column(table, first.name()?)), first.line);
    Some(())
}

fn alter(builder: &mut Builder, table: &str, action: &[Token]) -> Option<()> {
    let (verb, rest) = action.split_first()?;
    let rest = skip(rest);
    let column = |index: usize| rest.get(index).and_then(Token::name).map(|name| Datum::column(table, name));
    let change = if verb.is("add") {
        return add_column(builder, table, rest);
    } else if rest.first()?.is_any(&CONSTRAINTS) {
        return None;
    } else if verb.is("drop") {
        SchemaChange::Drop(column(0)?)
    } else if verb.is("rename") && rest[0].is_any(&["to", "as"]) {
        let name = rest.get(1)?.name()?;
        builder.table(name, (verb.line, verb.line));
        SchemaChange::Rename(Datum::table(table), Datum::table(name))
    } else if verb.is_any(&["rename", "change"]) {
        let name = rest.get(if verb.is("rename") { 2 } else { 1 })?.name()?;
        builder.column(table, name, verb.line);
        SchemaChange::Rename(column(0)?, Datum::column(table, name))
    } else if verb.is_any(&["alter", "modify"]) {
        SchemaChange::Alter(column(0)?)
    } else {
        return None;
    };
    builder.change_schema(&change, verb.line);
    Some(())
}
