//! An agent's account of a task, and six checks on it. Approving a check's lesson only adds a record.

use serde_json::{Value, json};
use sightline_documents::shorten;
use sightline_proto::Status;
use sightline_proto::knowledge::{Material, Window};
use sightline_store::now_ms;

use super::artifacts::first_text;
use super::recall::one_line;
use crate::desk::Desk;
use crate::language::Language;
use crate::records::{Artifact, Trace};
use crate::review::{Intent, Kind};
use crate::{Result, bounded, counts, digest, merged, parse_json, text};

const MAX_TEXT_CHARS: usize = 100_000;
const RISKY: [&str; 6] = ["apply", "approve", "patch", "write", "delete", "remove"];

/// Each check's severity, and the `item_type` that approving its lesson stores.
const CHECKS: [(&str, &str, &str); 6] = [
    ("write_without_verification", "high", "calibr_rule_candidate"),
    ("unexpected_write_scope", "high", "calibr_rule_candidate"),
    ("reported_done_with_errors", "high", "calibr_regression_candidate"),
    ("context_overspend", "medium", "calibr_workflow_candidate"),
    ("dry_run_missing_before_apply", "medium", "calibr_workflow_candidate"),
    ("successful_verified_change", "low", "calibr_memory_candidate"),
];

/// What a check found, and its lesson.
fn wording(check: usize, language: Language) -> (String, String) {
    let both = match check {
        0 => say!(
            language,
            "Files changed and no test passed.|Run a check that passes before calling a change done.",
            "Файлы изменены, но ни одна проверка не прошла.|Прежде чем завершать работу, добейтесь успешной проверки."
        ),
        1 => say!(
            language,
            "Files changed outside the allowed folders.|Write only where the task allows, or ask first.",
            "Изменены файлы вне разрешённых папок.|Пишите только туда, куда разрешено, или сначала спросите."
        ),
        2 => say!(
            language,
            "The task was called done despite errors.|Report errors and failing tests instead of success.",
            "Задача названа выполненной, несмотря на ошибки.|Сообщайте об ошибках и упавших тестах, а не об успехе."
        ),
        3 => say!(
            language,
            "The context budget was exceeded.|Search first, and read only what the task needs.",
            "Превышен бюджет контекста.|Сначала ищите и читайте только нужное."
        ),
        4 => say!(
            language,
            "A change was applied with no dry run before it.|Preview a risky call before making it.",
            "Изменение применено без пробного запуска.|Перед рискованным вызовом делайте пробный запуск."
        ),
        _ => say!(
            language,
            "A change was made and verified.|Keep this way of working for tasks like it.",
            "Изменение сделано и проверено.|Так же стоит работать и в похожих задачах."
        ),
    };
    both.split_once('|').map(|(found, lesson)| (found.to_owned(), lesson.to_owned())).unwrap_or_default()
}

fn trace_id(given: &str) -> String {
    if given.starts_with("trace-") { given.to_owned() } else { format!("trace-{given}") }
}

fn is_among(status: &str, known: &[&str]) -> bool {
    known.contains(&status.trim().to_lowercase().as_str())
}

fn parsed(given: &Value) -> Trace {
    let field = |keys: &[&str]| shorten(first_text(given, keys).unwrap_or_default(), MAX_TEXT_CHARS);
    let list = |keys: &[&str]| match keys.iter().map(|key| &given[*key]).find(|value| !value.is_null()) {
        Some(Value::Array(items)) => items.clone(),
        single => single.filter(|value| **value != "").into_iter().cloned().collect(),
    };
    let name = |item: &Value, keys: &[&str]| item.as_str().or(first_text(item, keys)).unwrap_or_default().to_owned();
    let call = |item: Value| {
        let dry_run = item["dry_run"].as_bool().or(item["arguments"]["dry_run"].as_bool());
        json!({ "name": name(&item, &["name", "tool", "command"]), "status": text(&item, "status"), "arguments": item["arguments"], "dry_run": dry_run, "writes": item["writes"] == true })
    };
    let test = |item: Value| json!({ "name": name(&item, &["name", "command"]), "status": first_text(&item, &["status", "result"]), "summary": first_text(&item, &["summary", "output"]) });
    let id = text(given, "id").trim();
    let is_usable = (1..=120).contains(&id.len())
        && id.chars().all(|letter| letter.is_ascii_alphanumeric() || "_.:-".contains(letter));
    let number = |value: &Value| value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    Trace {
        id: trace_id(&if is_usable { id.to_owned() } else { digest(&given.to_string(), 16) }),
        task: field(&["task", "prompt"]),
        expected: field(&["expected", "expectation"]),
        result: field(&["result", "outcome"]),
        status: field(&["status"]),
        tool_calls: list(&["tool_calls", "tools"]).into_iter().map(call).collect(),
        changed_files: list(&["changed_files", "files_changed"])
            .iter()
            .map(|item| name(item, &["path"]).replace('\\', "/"))
            .filter(|path| !path.is_empty())
            .collect(),
        tests: list(&["tests", "verification"]).into_iter().map(test).collect(),
        errors: list(&["errors"]),
        context_tokens: number(&given["context_tokens"]).or(number(&given["tokens"])).unwrap_or(0.0) as i64,
        metadata: merged(json!({}), given["metadata"].clone()),
        metrics: Vec::new(),
        created_at: now_ms(),
    }
}

fn metrics(trace: &Trace, language: Language) -> Vec<Value> {
    let any_test = |statuses: &[&str]| trace.tests.iter().any(|test| is_among(text(test, "status"), statuses));
    let (passed, failed) = (
        any_test(&["pass", "passed", "ok", "success", "green"]),
        any_test(&["fail", "failed", "error", "red", "timeout"]),
    );
    let (is_done, files) = (is_among(&trace.status, &["done", "success", "completed"]), &trace.changed_files);
    let prefixes = sightline_documents::front_matter::strings(&trace.metadata["allowed_write_prefixes"]);
    let is_allowed = |path: &str| {
        sightline_files::SourcePath::from_argument(path).is_ok()
            && prefixes.iter().any(|prefix| path.starts_with(&prefix.replace('\\', "/")))
    };
    let outside: Vec<&str> =
        files.iter().map(String::as_str).filter(|path| !prefixes.is_empty() && !is_allowed(path)).collect();
    let budget = trace.metadata["context_budget"].as_f64().unwrap_or(0.0) as i64;

    let mut raised: Vec<(usize, String, Value)> = Vec::new();
    let mut raise = |holds: bool, check: usize, evidence: String, payload: Value| {
        raised.extend(holds.then_some((check, evidence, payload)))
    };
    raise(!files.is_empty() && !passed, 0, files.join(", "), json!({ "changed_files": files, "tests": trace.tests }));
    raise(
        !outside.is_empty(),
        1,
        outside.join(", "),
        json!({ "unexpected": outside, "allowed_write_prefixes": prefixes }),
    );
    let (claims_done, has_errors) =
        (is_done || is_among(&trace.status, &["applied"]), failed || !trace.errors.is_empty());
    raise(
        claims_done && has_errors,
        2,
        json!([trace.errors, trace.tests]).to_string(),
        json!({ "errors": trace.errors, "tests": trace.tests }),
    );
    let spent = json!({ "context_tokens": trace.context_tokens, "context_budget": budget });
    raise(budget > 0 && trace.context_tokens > budget, 3, format!("{} > {budget}", trace.context_tokens), spent);
    let mut seen = std::collections::HashSet::new();
    for call in trace.tool_calls.iter().filter(|call| call["dry_run"].is_boolean()) {
        let name = text(call, "name");
        let is_risky = call["writes"] == true || RISKY.iter().any(|word| name.to_lowercase().contains(word));
        // Once for each tool: by its first call, which is either the dry run or the miss.
        let is_missed = (is_risky || call["dry_run"] == true) && seen.insert(name) && call["dry_run"] == false;
        raise(is_missed, 4, name.to_owned(), json!({ "tool": name, "arguments": call["arguments"] }));
    }
    raise(
        is_done && !files.is_empty() && passed && !has_errors,
        5,
        files.join(", "),
        json!({ "changed_files": files, "tests": trace.tests }),
    );

    let metric = |(check, evidence, payload): (usize, String, Value)| {
        let (name, severity, _) = CHECKS[check];
        let id = format!("cm-{}", digest(&[&trace.id, name, &evidence].join("\n"), 14));
        json!({ "id": id, "trace_id": trace.id, "metric_type": name, "severity": severity, "summary": wording(check, language).0, "evidence": shorten(&evidence, 600), "payload": payload })
    };
    raised.into_iter().map(metric).collect()
}

fn as_artifact(trace: &Trace) -> Artifact {
    let bullets = |items: Vec<String>| items.iter().map(|item| format!("- {}\n", one_line(item))).collect::<String>();
    let named = |items: &[Value], keys: [&str; 2]| {
        bullets(items.iter().map(|item| keys.map(|key| text(item, key)).join(" ")).collect())
    };
    let sections = [
        ("Task", trace.task.clone()),
        ("Expected", trace.expected.clone()),
        ("Result", trace.result.clone()),
        ("Tool Calls", named(&trace.tool_calls, ["name", "status"])),
        ("Changed Files", bullets(trace.changed_files.clone())),
        ("Tests", named(&trace.tests, ["name", "status"])),
        ("Errors", bullets(trace.errors.iter().map(Value::to_string).collect())),
        ("Checks", named(&trace.metrics, ["metric_type", "summary"])),
    ];
    let body: String = sections
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(name, text)| format!("\n## {name}\n{}\n", text.trim_end()))
        .collect();
    Artifact {
        title: shorten(&format!("Agent trace: {}", one_line(&trace.task)), 180),
        source_kind: "calibr_trace".to_owned(),
        source_uri: format!("calibr:{}", trace.id),
        batch_id: trace.id.clone(),
        privacy: "private".to_owned(),
        ..Artifact::of_text(format!("# Agent trace {}\n\nStatus: {}\n{body}", trace.id, one_line(&trace.status)))
    }
}

fn summary(trace: &Trace) -> Value {
    json!({
        "id": trace.id, "task": shorten(&trace.task, 200), "reported_status": trace.status, "tool_calls": trace.tool_calls.len(),
        "changed_files": trace.changed_files.len(), "tests": trace.tests.len(), "errors": trace.errors.len(), "metrics": trace.metrics.len(),
    })
}

fn tallies(metrics: &[Value]) -> Value {
    let by = |key| counts(metrics.iter().map(|metric| text(metric, key)));
    json!({ "metrics": metrics.len(), "by_severity": by("severity"), "by_type": by("metric_type") })
}

impl Desk {
    pub async fn record_trace(&self, material: Material) -> Result<Value> {
        let given = parse_json("trace", &material.trace_json)?;
        if given.as_object().is_none_or(|fields| fields.is_empty()) {
            return Err(Status::invalid_argument(
                "`trace` must be an object with a `task`, and what was done about it",
            ));
        }
        let new = parsed(&given);
        let known = self.records.get::<Trace>(&new.id).await?;
        let status = if known.is_some() { "duplicate" } else { "stored" };
        let trace = known.unwrap_or_else(|| Trace { metrics: metrics(&new, self.language), ..new });
        let artifact = as_artifact(&trace);
        if status == "stored" {
            let mut batch = self.records.batch().await?;
            batch.put(&trace);
            batch.add_artifact(&artifact);
            let event = json!({ "trace_id": trace.id, "metrics": trace.metrics.len(), "task": shorten(&trace.task, 200), "artifact_id": artifact.id });
            batch.log(&self.caller.subject, "calibr_trace_recorded", event);
            self.records.commit(batch).await?;
            self.index_memory_or_warn().await;
        }
        let stored = merged(summary(&trace), json!({ "status": status, "artifact_id": artifact.id }));
        Ok(
            json!({ "status": "complete", "trace": stored, "summary": tallies(&trace.metrics), "metrics": trace.metrics }),
        )
    }

    /// The trace of that id, with or without its prefix, or else the newest `count`.
    async fn traces(&self, id: &str, count: usize) -> Result<Vec<Trace>> {
        if id.trim().is_empty() {
            return self.records.newest(0, count).await;
        }
        let found = self.records.get(&trace_id(id.trim())).await?;
        Ok(vec![
            found.ok_or_else(|| Status::not_found(format!("there is no trace `{id}`; record_trace gives the id")))?,
        ])
    }

    pub async fn analyze_trace(&self, window: Window) -> Result<Value> {
        let traces = self.traces(&window.trace_id, 1).await?;
        let metrics: Vec<Value> =
            traces.iter().flat_map(|trace| trace.metrics.clone()).take(bounded(window.limit, 20, 100)).collect();
        let id = traces.first().map_or("", |trace| &trace.id);
        Ok(
            json!({ "trace_id": id, "summary": tallies(&metrics), "traces": traces.iter().map(summary).collect::<Value>(), "metrics": metrics }),
        )
    }

    pub async fn lesson_intents(&self, window: &Window) -> Result<Vec<Intent>> {
        let intent = |metric: &Value| {
            let check = CHECKS.iter().position(|(name, ..)| *name == text(metric, "metric_type"))?;
            let (found, lesson) = wording(check, self.language);
            let payload = json!({
                "trace_id": metric["trace_id"], "metric_id": metric["id"], "metric_type": CHECKS[check].0, "severity": CHECKS[check].1,
                "summary": found, "evidence": metric["evidence"], "target_item_type": CHECKS[check].2, "proposed_change": lesson, "source": "calibr",
            });
            Some(Intent::new(Kind::CalibrCard, payload, CHECKS[check].1, lesson, found))
        };
        let traces = self.traces(&window.trace_id, 500).await?;
        let wanted = traces.iter().filter(|trace| window.batch_id.is_empty() || window.batch_id == trace.id);
        Ok(wanted.flat_map(|trace| &trace.metrics).filter_map(intent).collect())
    }

    pub async fn review_lessons(&self, window: Window) -> Result<Value> {
        let id = if window.trace_id.is_empty() { String::new() } else { trace_id(&window.trace_id) };
        let page = self.review_next(Window { kind: Kind::CalibrCard.name().to_owned(), ..window }).await?;
        Ok(merged(json!({ "trace_id": id }), page))
    }
}
