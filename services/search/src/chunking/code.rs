//! Code is cut by symbol: each line belongs to the innermost function or class around it, or else to the file.

use sightline_documents::chunks::cut;
use sightline_documents::words::{Shape, each_word};
use sightline_syntax::Facts;
use sightline_syntax::facts::{DefId, Role, Traits};
use sightline_syntax::nature::Standing;

use super::{Chunk, Cutter, Record, Worth, outline};

const MAX_CHARS: usize = 2000;
const GIST_WORDS: usize = 64;
const MARGINAL_GIST_WORDS: usize = 16;

#[derive(Default)]
struct Symbol {
    /// From 0; the end is not included.
    lines: std::ops::Range<usize>,
    name: String,
    qualified: String,
    node_id: String,
    is_documented: bool,
    /// A constant on one line, which has too few words to be found by meaning.
    is_slight: bool,
}

pub fn chunks(record: &Record, text: &str, facts: Option<&Facts>) -> Vec<Chunk> {
    let lines: Vec<&str> = text.split('\n').collect();
    let file_id =
        facts.filter(|facts| !facts.defs.is_empty()).map(|facts| facts.node_id(&record.path, DefId::default()));
    let mut symbols = vec![Symbol { node_id: file_id.unwrap_or_default(), ..Symbol::default() }];
    match facts {
        Some(facts) => symbols.extend(defined(&record.path, facts)),
        None if record.standing == Standing::Data => {}
        None => symbols.extend(guessed(&lines)),
    }
    let mut owners = vec![0; lines.len()];
    for (index, symbol) in symbols.iter_mut().enumerate().skip(1) {
        let end = symbol.lines.end.min(lines.len());
        let header = symbol.lines.start.min(end);
        let start = header - lines[..header].iter().rev().take_while(|line| is_preamble(line)).count();
        symbol.is_documented |= lines[start..header].iter().any(|line| !line.trim_start().starts_with(['@', '[']));
        owners[start..end].fill(index);
    }

    let (mut cutter, mut chunks, mut start) = (Cutter::new(text), Vec::new(), 0);
    let (mut seen, mut line) = (vec![false; symbols.len()], 0);
    for run in owners.chunk_by(|a, b| a == b) {
        let length: usize = lines[line..line + run.len()].iter().map(|line| line.len() + 1).sum();
        let symbol = &symbols[run[0]];
        for span in cut(text, start..(start + length).min(text.len()), MAX_CHARS) {
            if !text[span.clone()].contains(char::is_alphanumeric) {
                continue;
            }
            let is_first = !std::mem::replace(&mut seen[run[0]], true);
            let worth = match record.standing {
                Standing::Primary if is_first && symbol.is_documented => Worth::Leading,
                _ if symbol.is_slight => Worth::Nothing,
                Standing::Primary | Standing::Markup | Standing::Settings | Standing::Deployment
                    if is_first || run[0] == 0 && span.len() > 200 =>
                {
                    Worth::Ordinary
                }
                Standing::Test | Standing::Example | Standing::Migration if is_first && run[0] != 0 => Worth::Marginal,
                _ => Worth::Nothing,
            };
            chunks.push(Chunk {
                kind: "code".into(),
                heading: symbol.qualified.clone(),
                defines: if is_first { symbol.name.clone() } else { String::new() },
                node_id: symbol.node_id.clone(),
                worth,
                ..cutter.chunk(span)
            });
        }
        (start, line) = (start + length, line + run.len());
    }
    chunks
}

/// Comments, decorators and attributes belong to the definition below them.
fn is_preamble(line: &str) -> bool {
    let line = line.trim();
    line.starts_with(['#', '@', '*'])
        || line.starts_with("//")
        || line.starts_with("/*")
        || line.starts_with("--")
        || line.starts_with('[') && line.ends_with(']')
}

/// Parents come first. What is local to a function stays in that function's chunk.
fn defined(path: &str, facts: &Facts) -> Vec<Symbol> {
    let (mut is_local, mut symbols) = (vec![false; facts.defs.len()], Vec::new());
    for id in facts.def_ids() {
        let (def, parent) = (facts.def(id), facts.def(id).parent);
        is_local[id.0 as usize] = is_local[parent.0 as usize] || facts.def(parent).role == Role::Function;
        let name = facts.text(def.name);
        let is_anonymous = def.traits.contains(Traits::LAMBDA) && name.starts_with('<');
        // A chunk for each field and each short variable would crowd out functions and classes.
        let stands_alone = def.role == Role::Variable
            && parent == DefId::default()
            && (def.lines.1 > def.lines.0 + 1 || !facts.text(def.doc).is_empty() || !name.contains(char::is_lowercase));
        if (stands_alone || matches!(def.role, Role::Function | Role::Class))
            && !is_local[id.0 as usize]
            && !is_anonymous
        {
            symbols.push(Symbol {
                lines: (def.lines.0 as usize).saturating_sub(1)..def.lines.1 as usize,
                name: name.to_owned(),
                qualified: facts.text(def.id).replace("::", "."),
                node_id: facts.node_id(path, id),
                is_documented: !facts.text(def.doc).is_empty(),
                is_slight: stands_alone && def.lines.0 == def.lines.1,
            });
        }
    }
    symbols
}

/// Each guessed declaration runs to the next.
fn guessed(lines: &[&str]) -> Vec<Symbol> {
    let found: Vec<(usize, &str)> =
        lines.iter().enumerate().filter_map(|(index, line)| Some((index, outline::declared_name(line)?))).collect();
    let ends = found.iter().skip(1).map(|(start, _)| *start).chain([lines.len()]);
    let symbol = |(&(start, name), end): (&(usize, &str), usize)| Symbol {
        lines: start..end,
        name: name.to_owned(),
        qualified: name.to_owned(),
        ..Symbol::default()
    };
    found.iter().zip(ends).map(symbol).collect()
}

/// The symbol's name, doc comment, signature and opening lines as plain words. Punctuation would double the tokens.
pub fn gist(chunk: &Chunk, file: &str) -> String {
    let limit = if chunk.worth == Worth::Marginal { MARGINAL_GIST_WORDS } else { GIST_WORDS };
    let is_boilerplate = |line: &&str| {
        ["import ", "from ", "use ", "using ", "package ", "#include"].iter().any(|start| line.starts_with(start))
    };
    let own_lines: Vec<&str> = chunk.text.lines().filter(|line| !is_boilerplate(line)).take(limit).collect();
    let text = spaced(&[file, &chunk.heading, &own_lines.join("\n")].join("\n"));
    text.split(' ').take(limit).collect::<Vec<_>>().join(" ")
}

/// `parseHTTPHeader(x)` as `parse HTTP Header x`.
pub fn spaced(text: &str) -> String {
    let (mut words, mut end) = (String::new(), 0);
    each_word(text, |word| {
        if matches!(word.shape, Shape::Word | Shape::Part) {
            // Pairs of ideographs overlap, and take no space between them.
            words.extend((word.span.start >= end && end > 0).then_some(' '));
            words.push_str(&text[word.span.start.max(end)..word.span.end]);
            end = word.span.end;
        }
    });
    words
}
