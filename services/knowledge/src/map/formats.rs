//! Formats: kinds of note, told by structure. A format's id says what it is, so a name given to it stays with it.

use std::collections::BTreeMap;

use crate::digest;
use crate::language::Language;
use crate::vault::statements::{Mark, date_in};
use crate::vault::{Note, Vault};

const LEAST_MEMBERS: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    DecisionRecord,
    DatedEntry,
    /// Notes with the same headings.
    Template(Vec<String>),
    Checklist,
    Index,
    Questions,
    Table,
    Steps,
    CodeExamples,
    Quotations,
}

pub struct Format {
    pub kind: Kind,
    pub members: Vec<usize>,
}

impl Kind {
    pub fn id(&self) -> String {
        let slug = match self {
            Kind::DecisionRecord => "decision-record",
            Kind::DatedEntry => "dated-entry",
            Kind::Template(headings) => return format!("type-template-{}", digest(&headings.join("\n"), 8)),
            Kind::Checklist => "checklist",
            Kind::Index => "index",
            Kind::Questions => "questions",
            Kind::Table => "table",
            Kind::Steps => "steps",
            Kind::CodeExamples => "code-examples",
            Kind::Quotations => "quotations",
        };
        format!("type-{slug}")
    }

    /// A name to suggest, and what the members have in common.
    pub fn describe(&self, language: Language) -> (String, String) {
        let both = match self {
            Kind::Template(headings) => {
                let (first, all) = (headings[..2].join(" / ").to_lowercase(), headings.join(", "));
                return (first, say!(language, "the same headings: {all}", "одинаковые заголовки: {all}"));
            }
            Kind::DecisionRecord => {
                say!(language, "decision record|a section named Decision", "решение|раздел «Решение»")
            }
            Kind::DatedEntry => say!(language, "log entry|a date in the title", "запись журнала|дата в названии"),
            Kind::Checklist => say!(language, "checklist|mostly tasks", "чек-лист|в основном задачи"),
            Kind::Index => say!(language, "index|mostly a list of links", "указатель|в основном список ссылок"),
            Kind::Questions => say!(language, "FAQ|headings that are questions", "вопросы и ответы|заголовки-вопросы"),
            Kind::Table => say!(language, "reference table|mostly tables", "справочная таблица|в основном таблицы"),
            Kind::Steps => say!(language, "how-to|mostly numbered steps", "инструкция|в основном нумерованные шаги"),
            Kind::CodeExamples => say!(language, "code reference|many code blocks", "примеры кода|много блоков кода"),
            Kind::Quotations => say!(language, "quotations|mostly quoted text", "цитаты|в основном цитаты"),
        };
        both.split_once('|').map(|(name, shape)| (name.to_owned(), shape.to_owned())).unwrap_or_default()
    }
}

fn kind_of(note: &Note, links: usize) -> Option<Kind> {
    let (shape, questions) =
        (&note.shape, note.headings.iter().filter(|heading| heading.ends_with(['?', '？'])).count());
    let has_decision =
        note.statements.iter().any(|statement| statement.mark == Mark::Decision && !statement.text.contains(':'));
    Some(match () {
        () if has_decision && note.headings.len() >= 3 => Kind::DecisionRecord,
        () if date_in(note.title()).is_some() => Kind::DatedEntry,
        () if shape.tasks >= 3 && shape.list > 0.5 => Kind::Checklist,
        () if links >= 5 && note.words < links * 15 && shape.list > 0.3 && shape.steps * 2 < links => Kind::Index,
        () if questions >= 3 && questions * 2 >= note.headings.len() => Kind::Questions,
        () if shape.table > 0.45 => Kind::Table,
        () if shape.steps >= 4 && shape.in_steps > 0.3 => Kind::Steps,
        () if shape.code > 0.25 => Kind::CodeExamples,
        () if shape.quote > 0.6 => Kind::Quotations,
        () => return None,
    })
}

/// The largest first.
pub fn find(vault: &Vault) -> Vec<Format> {
    let mut groups: BTreeMap<Kind, Vec<usize>> = BTreeMap::new();
    for (index, note) in vault.notes.iter().enumerate() {
        let sections = || {
            let titled =
                note.headings.first().is_some_and(|first| note.title().to_lowercase().ends_with(&first.to_lowercase()));
            Some(note.headings[usize::from(titled)..].to_vec()).filter(|sections| (2..=12).contains(&sections.len()))
        };
        let kind = kind_of(note, vault.outgoing[index].len()).or_else(|| sections().map(Kind::Template));
        kind.into_iter().for_each(|kind| groups.entry(kind).or_default().push(index));
    }
    let groups = groups.into_iter().filter(|(_, members)| members.len() >= LEAST_MEMBERS);
    let mut formats: Vec<Format> = groups.map(|(kind, members)| Format { kind, members }).collect();
    formats.sort_by_key(|format| std::cmp::Reverse(format.members.len()));
    formats
}
