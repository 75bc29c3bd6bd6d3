//! What a hit shows: where it is, a snippet around the match, and why it matched.

use std::ops::Range;

use sightline_documents::words::{each_word, terms};
use sightline_proto::search::Hit;

use crate::chunking::{Chunk, Kind, Record};
use crate::keyword::codes::each_code;
use crate::keyword::query::Parsed;
use crate::keyword::{Snapshot, name_key};
use crate::rank::Ranked;

const SNIPPET_CHARS: usize = 260;
/// How much comes before the first match in a snippet.
const LEAD_BYTES: usize = 80;
const CONFIDENCES: [(&str, f32); 3] = [("strong", 1.0), ("medium", 0.7), ("weak", 0.4)];

pub fn confidence_weight(hit: &Hit) -> f32 {
    CONFIDENCES.iter().find(|(name, _)| *name == hit.confidence).map_or(1.0, |(_, weight)| *weight)
}

/// How much a hit says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Place,
    /// Also a snippet, and why it matched.
    Reasons,
    /// Also the whole chunk.
    Text,
}

impl Detail {
    pub fn reasons(with_text: bool) -> Detail {
        if with_text { Detail::Text } else { Detail::Reasons }
    }
}

fn place(record: &Record, chunk: &Chunk, ranked: &Ranked) -> Hit {
    let cosine = ranked.cosine.unwrap_or(0.0);
    let confidence = match () {
        () if ranked.coverage > 0.85 || cosine > 0.6 => CONFIDENCES[0].0,
        () if ranked.coverage > 0.5 || cosine > 0.35 => CONFIDENCES[1].0,
        () => CONFIDENCES[2].0,
    };
    Hit {
        path: record.path.clone(),
        start_line: chunk.lines.0,
        end_line: chunk.lines.1,
        node_id: chunk.node_id.clone(),
        score: ranked.score,
        confidence: confidence.to_owned(),
        ..Hit::default()
    }
}

pub fn describe(snapshot: &Snapshot, query: &Parsed, ranked: &Ranked, detail: Detail) -> anyhow::Result<Hit> {
    let (chunk, record, slot) =
        (snapshot.chunk(ranked.chunk)?, snapshot.record_of(ranked.chunk), &snapshot.chunks[ranked.chunk]);
    let place = place(record, &chunk, ranked);
    if detail == Detail::Place {
        return Ok(place);
    }
    let mut matches: Vec<(usize, usize)> = Vec::new();
    each_word(&chunk.text, |word| {
        matches.extend(query.terms.iter().position(|term| term.term == word.term).map(|term| (word.span.start, term)));
    });
    each_code(&chunk.text, |code, span| {
        matches.extend(query.terms.iter().position(|term| term.term == code).map(|term| (span.start, term)));
    });
    matches.sort_unstable();
    let span = snippet_span(&chunk.text, &matches, query);
    let cut = |is_cut: bool| if is_cut { "…" } else { "" };
    let (before, after) = (&chunk.text[..span.start], &chunk.text[span.end..]);
    let snippet =
        [cut(!before.is_empty() && !before.ends_with('\n')), chunk.text[span].trim(), cut(!after.is_empty())].concat();

    let mut why = Vec::new();
    let defined = name_key(&chunk.defines);
    if query.names.iter().any(|(name, weight)| *name == defined && *weight >= 1.0) {
        why.push(format!("defines {}", chunk.defines));
    }
    let mut list = |label: &str, has: &dyn Fn(usize, &String) -> bool| {
        let found =
            query.terms.iter().enumerate().filter(|(index, term)| !term.typed.is_empty() && has(*index, &term.term));
        let typed: Vec<&str> = found.map(|(_, term)| term.typed.as_str()).take(8).collect();
        why.extend((!typed.is_empty()).then(|| format!("{label}: {}", typed.join(", "))));
    };
    let in_text = |index: usize| matches.iter().any(|(_, term)| *term == index);
    list("words", &|index, _| in_text(index));
    let path = if record.kind == Kind::Item { "" } else { &record.path };
    for (label, text) in [("path", path), ("heading", &chunk.heading), ("context", &chunk.context)] {
        let own = terms(text);
        list(label, &|index, term| own.contains(term) && (label == "path" || !in_text(index)));
    }
    let cosine = ranked.cosine.unwrap_or(0.0);
    if ranked.cosine.is_some() && (cosine >= 0.25 || why.is_empty()) {
        why.push(format!("meaning: {cosine:.2}"));
    }
    why.extend(why.is_empty().then(|| "like the best hits".to_owned()));
    why.extend(ranked.demotion.map(|what| format!("ranked lower: {what}")));
    let id = blake3::hash([&record.path, "\0", &chunk.text].concat().as_bytes());
    Ok(Hit {
        kind: if record.kind == Kind::Code { "code" } else { "notes" }.to_owned(),
        language: record.language.clone(),
        lexical_score: ranked.lexical,
        semantic_score: ranked.cosine,
        why,
        snippet,
        snippet_line: chunk.lines.0 + before.matches('\n').count() as u32,
        chunk_id: format!("chunk:{}", &id.to_hex()[..12]),
        chunk_index: slot.index,
        chunk_kind: chunk.kind.into_owned(),
        start_char: chunk.chars.0,
        end_char: chunk.chars.1,
        group: record.group.clone(),
        tags: record.tags.clone(),
        heading: chunk.heading,
        text: if detail == Detail::Text { chunk.text } else { String::new() },
        ..place
    })
}

/// The window that has most of the query's terms, starting at a line or a word.
fn snippet_span(text: &str, matches: &[(usize, usize)], query: &Parsed) -> Range<usize> {
    let worth = |first: usize| {
        let window =
            matches[first..].iter().take_while(|(offset, _)| *offset < matches[first].0 + SNIPPET_CHARS - LEAD_BYTES);
        let seen = window.fold(0_u128, |seen, (_, term)| seen | 1 << term);
        let weights =
            query.terms.iter().enumerate().filter(|(index, _)| seen >> index & 1 == 1).map(|(_, term)| term.weight);
        (weights.sum::<f32>() * 100.0) as u32
    };
    let anchor = (0..matches.len()).rev().max_by_key(|first| worth(*first)).map_or(0, |first| matches[first].0);
    let earliest = text.floor_char_boundary(anchor.saturating_sub(LEAD_BYTES));
    let lead = &text[earliest..anchor];
    let start = match lead.rfind('\n') {
        Some(line_end) => earliest + line_end + 1,
        None if earliest == 0 => 0,
        None => earliest + lead.find(' ').map_or(0, |space| space + 1),
    };
    let rest = &text[start..];
    let length = rest.char_indices().nth(SNIPPET_CHARS).map_or(rest.len(), |(most, _)| {
        rest[..most].rfind(char::is_whitespace).filter(|space| *space > most * 3 / 4).unwrap_or(most)
    });
    start..start + length
}
