//! `search`, `read_file`, `index_all` and `get_stats`.

use serde_json::{Value, json};
use sightline_paging::first_that_fits;
use sightline_proto::Status;
use sightline_proto::catalog::{self, SourceSelector};
use sightline_proto::search::{self, Embedding, Hit, Hits, IndexReport, IndexRequest, Query};

use super::knowledge;
use crate::tool::{Call, Effect, Kind, Parameter, Reply, Tool};

/// How many skipped files an answer names.
const LISTED_FILES: usize = 100;
/// `index_all` does not wait for a larger vault to be mapped just to count its bridges.
const MAPPED_NOTES: u64 = 2000;
/// How many keys of each hit the text keeps as the hits grow in number: up to `source`, `snippet` and `score`.
const BRIEF_HITS: [usize; 3] = [11, 7, 4];
/// The same, when even the briefest need several pages.
const PAGED_HIT: usize = 7;

pub fn tools() -> Vec<Tool> {
    let text = |name, about| Parameter::optional(name, Kind::String, about);
    let flag = |name, about| Parameter::optional(name, Kind::Boolean, about).or(false);
    vec![
        Tool::new(
            "search",
            Effect::Reads,
            "Find code and notes by keyword and meaning. Hits give path, lines, node id or heading, a snippet and why \
             they matched. Definitions come first; tests and examples later, unless the query asks for them.",
            search,
        )
        .with([
            Parameter::required("query", Kind::String, "Words, a name or a question. Double quotes require a phrase."),
            Parameter::optional("top_k", Kind::Integer, "How many hits, up to 1,000.").or(5),
            text("kind", "Default: code and notes.").one_of(&["all", "code", "notes", "memory"]),
            text("path", "Only this folder or glob, such as `src/**/*.py`."),
            text("language", "Only this language or file extension."),
            text("tag", "Only notes with this tag, or one nested under it."),
            Parameter::source_name(),
            text("profile", "A search profile to favour, instead of the active one."),
            flag("explain", "Say how the ranking was made."),
        ]),
        Tool::new(
            "read_file",
            Effect::Reads,
            "Read an indexed file in any encoding, or the text of a PDF, DOCX or XLSX file.",
            read_file,
        )
        .with([
            Parameter::required("path", Kind::String, "Relative to the source's root."),
            Parameter::optional("start_line", Kind::Integer, "The first line, from 1."),
            Parameter::optional("end_line", Kind::Integer, "The last line."),
            Parameter::source_name(),
        ]),
        Tool::new(
            "index_all",
            Effect::Updates,
            "Check every file, and list those that cannot be read. Searching needs no call of this: edits are followed.",
            index_all,
        )
        .with([
            flag("force", "Build the keyword index anew."),
            flag("wait_for_embeddings", "Answer only once everything is embedded."),
            Parameter::source_name(),
        ])
        .instead_of_repeating("`sightline index --json` names every skipped file."),
        Tool::new("get_stats", Effect::Reads, "Count indexed files, chunks and vectors.", get_stats).with([Parameter::source_name()]),
    ]
}

fn rounded(score: f32) -> f64 {
    (f64::from(score) * 1000.0).round() / 1000.0
}

async fn search(call: Call) -> Result<Reply, Status> {
    if call.arguments.get("top_k").and_then(Value::as_i64).is_some_and(|count| !(1..=1000).contains(&count)) {
        return Err(Status::invalid_argument("`top_k` must be from 1 to 1000"));
    }
    let (profile, bias) = knowledge::search_profile(&call).await?;
    let query = Query { bias: bias.clone(), with_text: true, places_only: false, per_file: 0, ..call.parse()? };
    let found = search::client(call.channel()).find(query).await?.into_inner();
    let explanation = (call.arguments["explain"] == true).then(|| {
        json!({ "profile": profile, "profile_keywords": bias, "ranking": "BM25 of the file and of its best chunk, \
            plus the nearest chunk's cosine where embedded; further chunks of one file are discounted" })
    });
    let mut answer = json!({
        "total_indexed": found.total_indexed,
        "total_matched": found.total_matched,
        "revision": found.revision,
        "retrieval": if found.by_meaning { "hybrid" } else { "keyword" },
        "chunk_retrieval": true,
        "embedding": found.embedding,
        "message": message(&found),
        "profile": profile,
        "explanation": explanation,
    });
    let gaps = found.hits.iter().skip(1).map(|next| next.score).chain([0.0]);
    let results: Vec<Value> = found.hits.iter().zip(gaps).map(|(hit, next)| result(hit, hit.score - next)).collect();
    answer["results"] = results.into();
    let brief = |keys| with_fewer_keys(&answer, keys);
    let reply = match first_that_fits([&answer]) {
        Some(whole) => Reply::json(whole),
        None => Reply::json(&first_that_fits(BRIEF_HITS.into_iter().map(brief)).unwrap_or_else(|| brief(PAGED_HIT))),
    };
    Ok(Reply { structured: Some(answer), ..reply })
}

fn message(found: &Hits) -> Option<String> {
    let meaning = match found.embedding.clone().unwrap_or_default() {
        Embedding { problem: Some(problem), .. } if !found.by_meaning => {
            Some(format!("Ranked by keyword only: {problem}"))
        }
        Embedding { problem: Some(problem), .. } => Some(format!("Embedding has stopped: {problem}")),
        Embedding { embedded, total, .. } if embedded < total => {
            Some(format!("{}% is embedded so far; the rest is ranked by keyword", embedded * 100 / total))
        }
        _ => None,
    };
    let empty = (found.total_indexed == 0).then(|| "Nothing is indexed that passes the filters".to_owned());
    let parts: Vec<String> = empty.into_iter().chain(meaning).chain(found.warnings.clone()).collect();
    (!parts.is_empty()).then(|| parts.join(". ") + ".")
}

fn result(hit: &Hit, gap: f32) -> Value {
    let some = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let (score, cosine) = (rounded(hit.score), hit.semantic_score.map(rounded));
    json!({
        "path": hit.path,
        "start_line": hit.start_line,
        "end_line": hit.end_line,
        "score": score,
        "node_id": some(&hit.node_id),
        "heading": some(&hit.heading),
        "snippet": hit.snippet,
        "snippet_line": hit.snippet_line,
        "why": hit.why,
        "confidence": hit.confidence,
        "source": some(&hit.source),
        "kind": hit.kind,
        "language": some(&hit.language),
        "tags": hit.tags,
        "lexical_score": rounded(hit.lexical_score),
        "semantic_score": cosine,
        "score_gap": rounded(gap),
        "chunk_score": cosine,
        "chunk_score_mode": if cosine.is_some() { "cosine" } else { "keyword" },
        "chunk_matches": [{
            "chunk_id": hit.chunk_id,
            "path": hit.path,
            "index": hit.chunk_index,
            "heading": hit.heading,
            "kind": hit.chunk_kind,
            "start_char": hit.start_char,
            "end_char": hit.end_char,
            "score": score,
            "text": hit.text,
        }],
    })
}

fn with_fewer_keys(answer: &Value, keys: usize) -> Value {
    let shorter = |hit: &Value| -> Value {
        let entries = hit.as_object().into_iter().flatten().take(keys);
        entries.filter(|(_, value)| !value.is_null()).map(|(key, value)| (key, value.clone())).collect()
    };
    let mut brief = answer.clone();
    brief["results"] = answer["results"].as_array().into_iter().flatten().map(shorter).collect();
    brief
}

async fn read_file(call: Call) -> Result<Reply, Status> {
    if call.text("path").starts_with(".linza/") {
        return knowledge::read_report(call).await;
    }
    let file = search::client(call.channel()).read_text(call.parse::<search::ReadTextRequest>()?).await?;
    Ok(Reply::text(file.into_inner().text).whole_if(true))
}

async fn index_all(call: Call) -> Result<Reply, Status> {
    let selector = SourceSelector { source_name: call.text("source_name").to_owned(), ..SourceSelector::default() };
    let synced = catalog::client(call.channel()).sync(selector).await?.into_inner();
    let report = search::client(call.channel()).index(call.parse::<IndexRequest>()?).await?.into_inner();
    let unreadable = report.unreadable.iter().map(|file| (&file.path, &file.reason));
    let mut skipped: Vec<_> = unreadable.chain(synced.skipped.iter().map(|file| (&file.path, &file.reason))).collect();
    // Images and the like are no news, so they come last.
    skipped.sort_by_key(|(_, reason)| *reason == "binary");
    let listed = skipped.iter().take(LISTED_FILES).map(|(path, reason)| json!({ "path": path, "reason": reason }));
    let mut answer = counts(&call, &report, MAPPED_NOTES).await;
    answer["status"] = json!("complete");
    answer["files_indexed"] = json!(report.files);
    answer["skipped_count"] = json!(skipped.len());
    answer["skipped"] = listed.collect();
    Reply::object(answer)
}

async fn get_stats(call: Call) -> Result<Reply, Status> {
    let request = IndexRequest {
        source_name: call.text("source_name").to_owned(),
        keywords_only: true,
        ..IndexRequest::default()
    };
    let report = search::client(call.channel()).index(request).await?.into_inner();
    Reply::object(counts(&call, &report, u64::MAX).await)
}

async fn counts(call: &Call, report: &IndexReport, most_notes: u64) -> Value {
    let mut counts = knowledge::counts(call, report.notes <= most_notes).await;
    let own = json!({
        "source": report.source,
        "revision": report.revision,
        "files": report.files,
        "notes": report.notes,
        "chunks": report.chunks,
        "note_chunks": report.note_chunks,
        "unreadable": report.unreadable.len(),
        "embedding": report.embedding,
    });
    counts.extend(own.as_object().cloned().unwrap_or_default());
    counts.into()
}
