//! Things worth a look that are only shown, never proposed.

use serde_json::{Value, json};

use super::Map;
use super::relations::content;
use crate::language::Language;
use crate::vault::statements::{Mark, Statement};

const MOST: usize = 20;

fn is_negative(text: &str) -> bool {
    let words = text.split(|letter: char| !letter.is_alphabetic() && letter != '\'');
    words.map(str::to_lowercase).any(|word| matches!(&*word, "not" | "never" | "don't" | "не" | "никогда" | "нельзя"))
}

fn overlap(a: &Statement, b: &Statement) -> bool {
    let (a, b) = (content(&a.text), content(&b.text));
    let shared = a.intersection(&b).count();
    shared >= 2 && shared * 2 >= a.len().min(b.len())
}

/// Rules and decisions of nearby notes that speak of the same things, one affirming and one denying.
pub fn conflicts<'a>(
    map: &'a Map,
    note: usize,
    statement: &'a Statement,
) -> impl Iterator<Item = (usize, &'a Statement)> {
    let is_binding = |statement: &Statement| matches!(statement.mark, Mark::Rule | Mark::Decision);
    nearby(map, note).filter(move |(_, other)| {
        is_binding(statement)
            && is_binding(other)
            && is_negative(&statement.text) != is_negative(&other.text)
            && overlap(statement, other)
    })
}

fn nearby(map: &Map, note: usize) -> impl Iterator<Item = (usize, &Statement)> {
    map.neighbours[note]
        .iter()
        .flat_map(|near| map.vault.notes[near.note].statements.iter().map(|statement| (near.note, statement)))
}

pub fn find(map: &Map, language: Language) -> Vec<Value> {
    let (vault, mut found) = (&map.vault, Vec::new());
    for (index, note) in vault.notes.iter().enumerate() {
        for own in &note.statements {
            let later = || nearby(map, index).filter(|(other, statement)| *other > index && statement.mark == own.mark);
            let redefines = |(other, statement): &(usize, &Statement)| {
                vault.notes[*other].title() == note.title() && !overlap(own, statement)
            };
            let pattern = match own.mark {
                _ if found.len() >= MOST => return found,
                Mark::Problem => {
                    later().find(|(_, other)| overlap(own, other)).map(|other| ("repeated_problem", other))
                }
                Mark::Definition => later().find(redefines).map(|other| ("terminology_drift", other)),
                _ => conflicts(map, index, own).find(|(other, _)| *other > index).map(|other| ("conflict", other)),
            };
            found.extend(pattern.map(|(kind, (other, statement))| {
                let title = match kind {
                    "repeated_problem" => say!(language, "The same problem twice", "Одна и та же проблема дважды"),
                    "conflict" => say!(language, "Two notes may disagree", "Две заметки, возможно, противоречат друг другу"),
                    _ => say!(language, "One term, two definitions", "Один термин, два определения"),
                };
                let why = format!("“{}” / “{}”", own.text, statement.text);
                json!({ "type": kind, "title": title, "priority": "medium", "why": why, "paths": vault.paths([index, other]) })
            }));
        }
    }
    for area in &map.areas {
        let marks =
            || area.members.iter().flat_map(|note| &vault.notes[*note].statements).map(|statement| statement.mark);
        let open = marks().filter(|mark| matches!(mark, Mark::Problem | Mark::Hypothesis)).count();
        if open >= 2 && !marks().any(|mark| matches!(mark, Mark::Decision | Mark::Result)) && found.len() < MOST {
            let why = say!(
                language,
                "{open} problems or hypotheses, and no decision or result",
                "Проблем и гипотез: {open}; решений и результатов нет"
            );
            found.push(json!({ "type": "gap", "title": area.name, "priority": "low", "why": why }));
        }
    }
    found
}
