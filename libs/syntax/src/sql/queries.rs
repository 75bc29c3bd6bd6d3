//! The tables and columns that a query reads and writes.

use super::tokens::{Token, Word};
use crate::facts::{ANY, Builder, Datum, DefId, EdgeKind};

/// After "from", these mean that the text is a sentence.
const PROSE: [&str; 12] = ["the", "a", "an", "this", "that", "your", "our", "its", "which", "one", "here", "each"];

struct Table<'a> {
    name: &'a str,
    alias: Option<&'a str>,
    kind: EdgeKind,
}

struct Query<'a> {
    tokens: &'a [Token],
    tables: Vec<Table<'a>>,
    /// Names that the query itself defines.
    own_names: Vec<&'a str>,
    /// The tokens that name tables and their aliases.
    spoken_for: Vec<bool>,
}

pub fn record(builder: &mut Builder, owner: DefId, tokens: &[Token]) {
    let mut query = Query { tokens, tables: Vec::new(), own_names: Vec::new(), spoken_for: vec![false; tokens.len()] };
    query.find_tables();
    let Some(first) = tokens.first().filter(|_| !query.tables.is_empty()) else { return };
    for table in query.tables.iter().filter(|table| !query.own_names.contains(&table.name)) {
        builder.touch(owner, table.kind, &Datum::table(table.name), first.line);
    }
    let mut columns = query.columns();
    columns.sort_unstable();
    columns.dedup();
    for (kind, table, column, line) in columns.into_iter().filter(|(_, table, ..)| !query.own_names.contains(table)) {
        builder.touch(owner, kind, &Datum::column(table, column), line);
    }
}

impl<'a> Query<'a> {
    fn at(&self, index: usize, test: impl Fn(&Token) -> bool) -> bool {
        self.tokens.get(index).is_some_and(test)
    }

    fn find_tables(&mut self) {
        for (index, token) in self.tokens.iter().enumerate() {
            let after = |words: &[&str]| self.at(index.wrapping_sub(1), |previous| previous.is_any(words));
            let in_function = self.at(index.wrapping_sub(3), |name| name.is_any(&["extract", "substring", "trim"]));
            let kind = match &token.word {
                Word::Name(None, name)
                    if after(&["as"])
                        || self.at(index + 1, |next| next.is("as")) && self.at(index + 2, |next| next.is_mark('(')) =>
                {
                    self.own_names.push(name);
                    continue;
                }
                _ if token.is("from") && after(&["delete"]) || token.is_any(&["into", "truncate"]) => EdgeKind::Writes,
                _ if token.is("update")
                    && !after(&["for", "do", "key", "on"])
                    && self.tokens[index..].iter().take(6).any(|later| later.is("set")) =>
                {
                    EdgeKind::Writes
                }
                _ if token.is("from") && !after(&["distinct"]) && !in_function || token.is_any(&["join", "using"]) => {
                    EdgeKind::Reads
                }
                _ => continue,
            };
            let mut next =
                index + 1 + usize::from(self.at(index + 1, |next| next.is_any(&["table", "only", "lateral"])));
            while let Some(end) =
                self.table_at(next, kind).filter(|end| token.is("from") && self.at(*end, |comma| comma.is_mark(',')))
            {
                next = end + 1;
            }
        }
    }

    /// Takes a table with its alias, and returns the index after them.
    fn table_at(&mut self, index: usize, kind: EdgeKind) -> Option<usize> {
        let tokens = self.tokens;
        let name = tokens.get(index)?.name().filter(|name| !PROSE.contains(name))?;
        if kind == EdgeKind::Reads && self.at(index + 1, |next| next.is_mark('(')) {
            return None;
        }
        let alias_at = index + 1 + usize::from(self.at(index + 1, |next| next.is("as")));
        let alias = tokens.get(alias_at).and_then(Token::name);
        let end = if alias.is_some() { alias_at + 1 } else { index + 1 };
        self.spoken_for[index..end].fill(true);
        self.tables.push(Table { name, alias, kind });
        Some(end)
    }

    fn columns(&self) -> Vec<(EdgeKind, &'a str, &'a str, u32)> {
        let written = self.tables.iter().find(|table| table.kind == EdgeKind::Writes).map(|table| table.name);
        let only = self.tables.iter().all(|table| table.name == self.tables[0].name).then_some(self.tables[0].name);
        let (mut columns, mut clause) = (Vec::new(), "");
        for (index, token) in self.tokens.iter().enumerate().filter(|(index, _)| !self.spoken_for[*index]) {
            let follows = |test: fn(&Token) -> bool| self.at(index.wrapping_sub(1), test);
            match &token.word {
                Word::Keyword(word)
                    if ["into", "set", "select", "from", "where", "values", "returning", "on"]
                        .contains(&word.as_str()) =>
                {
                    // An insert that names no columns fills them all.
                    if clause == "into" && self.spoken_for[index - 1] {
                        columns.extend(written.map(|table| (EdgeKind::Writes, table, ANY, token.line)));
                    }
                    clause = word;
                }
                Word::Mark('*') | Word::Unknown
                    if matches!(clause, "select" | "returning")
                        && follows(|last| last.is_any(&["select", "distinct", "returning"]) || last.is_mark(',')) =>
                {
                    columns.extend(self.tables.iter().map(|table| (EdgeKind::Reads, table.name, ANY, token.line)));
                }
                Word::Name(qualifier, name) if !self.at(index + 1, |next| next.is_mark('(')) => {
                    let is_assigned = clause == "into"
                        || clause == "set"
                            && follows(|last| last.is("set") || last.is_mark(','))
                            && self.at(index + 1, |next| next.is_mark('='));
                    let is_alias = self.own_names.contains(&name.as_str()) && qualifier.is_none()
                        || follows(|last| last.name().is_some() || last.is_mark(')'));
                    let table = match qualifier.as_deref() {
                        _ if is_assigned => written,
                        Some(qualifier) => self
                            .tables
                            .iter()
                            .find(|table| table.alias == Some(qualifier) || table.name == qualifier)
                            .map(|table| table.name),
                        None if is_alias || self.tables.iter().any(|table| table.alias == Some(name)) => None,
                        None => only.or(Some(ANY)),
                    };
                    columns.extend(table.map(|table| {
                        (if is_assigned { EdgeKind::Writes } else { EdgeKind::Reads }, table, name.as_str(), token.line)
                    }));
                }
                _ => {}
            }
        }
        columns
    }
}
