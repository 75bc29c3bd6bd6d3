//! The answers of the trace tools. The text is the structured result, cut until it fits the budget.

use serde_json::{Value, json};
use sightline_paging::first_that_fits;
use sightline_proto::overlay::MergeReport;
use sightline_proto::tracer::{RunReport, Step};

use crate::tool::Reply;

const UNRESOLVED_SHOWN: usize = 20;
/// The last steps lead to a crash, so their source is cut last.
const LAST_STEPS: usize = 3;

/// How much of an answer is kept.
#[derive(Clone, Copy)]
struct Detail {
    list_items: usize,
    code_bytes: usize,
    output_bytes: usize,
    steps: usize,
}

const WHOLE: Detail =
    Detail { list_items: usize::MAX, code_bytes: usize::MAX, output_bytes: usize::MAX, steps: usize::MAX };

/// From the most detail to the least. Source goes before steps do.
fn details() -> impl Iterator<Item = Detail> {
    let lists = [usize::MAX, 200, 50, 10].map(|list_items| Detail { list_items, ..WHOLE });
    let code = [800, 500, 300, 200, 120, 60].map(|code_bytes| Detail { list_items: 10, code_bytes, ..WHOLE });
    let fewer = std::iter::successors(Some(280_usize), |steps| steps.checked_sub(1 + steps / 16));
    let steps = fewer.map(|steps| Detail { list_items: 3, code_bytes: 60, output_bytes: 500 + 50 * steps, steps });
    lists.into_iter().chain(code).chain(steps)
}

fn fitted(answer: impl Fn(Detail) -> Value) -> Reply {
    let whole = answer(WHOLE);
    let reply = Reply::json(first_that_fits(details().map(&answer)).as_ref().unwrap_or(&whole));
    Reply { structured: Some(whole), ..reply }
}

pub fn of_merge(report: MergeReport) -> Reply {
    fitted(|detail| {
        let mut answer = summary(&report, detail.list_items, detail.list_items);
        add_basis(&mut answer, &report, &[]);
        without_nulls(answer)
    })
}

pub fn of_run(report: RunReport) -> Reply {
    let reply = fitted(|detail| {
        let output = |text: &Option<String>| text.as_deref().map(|text| end_of(text, detail.output_bytes));
        let steps = kept_steps(&report.execution_path, detail);
        let summary = match &report.merged {
            Some(merged) => summary(merged, UNRESOLVED_SHOWN.min(detail.list_items), detail.list_items),
            None => json!({ "merge_error": report.merge_error }),
        };
        let mut answer = json!({
            "error": report.error, "code": report.code, "traceback": output(&report.traceback),
            "exit_code": report.exit_code, "summary": summary,
        });
        add_basis(&mut answer, report.merged.as_ref().unwrap_or(&MergeReport::default()), &report.warnings);
        answer["execution_path_note"] = path_note(&report, steps.len());
        answer["execution_path"] = steps.iter().map(|step| without_nulls(json!(step))).collect();
        (answer["target_stdout"], answer["target_stderr"]) =
            (json!(output(&report.target_stdout)), json!(output(&report.target_stderr)));
        without_nulls(answer)
    });
    Reply { is_error: report.error.is_some(), ..reply }
}

fn summary(report: &MergeReport, unresolved: usize, nodes: usize) -> Value {
    let mut summary = json!(report.summary);
    for (key, limit) in [("unresolved_runtime", unresolved), ("traced_nodes", nodes)] {
        if let Some(list) = summary[key].as_array_mut().filter(|list| list.len() > limit) {
            let total = list.len();
            list.truncate(limit);
            summary[format!("{key}_truncated")] = json!(total);
        }
    }
    summary
}

fn add_basis(answer: &mut Value, report: &MergeReport, warnings: &[String]) {
    let basis = report.basis.clone().unwrap_or_default();
    (answer["trace"], answer["output"]) = (json!(report.trace), json!(report.output));
    (answer["source_name"], answer["revision"]) = (json!(basis.source), json!(basis.revision));
    answer["warnings"] = json!(Some([warnings, &basis.warnings].concat()).filter(|warnings| !warnings.is_empty()));
}

fn kept_steps(path: &[Step], detail: Detail) -> Vec<Step> {
    let mut steps = path.to_vec();
    if steps.len() > detail.steps {
        let head = detail.steps * 2 / 3;
        let cut = steps.drain(head..head + path.len() - detail.steps);
        let omitted: u64 = cut.map(|step| step.count.unwrap_or(1) + step.calls_omitted_before.unwrap_or(0)).sum();
        if let Some(next) = steps.get_mut(head) {
            *next.calls_omitted_before.get_or_insert(0) += omitted;
        }
    }
    let earlier = steps.len().saturating_sub(if detail.steps < 20 { 0 } else { LAST_STEPS });
    for code in
        steps[..earlier].iter_mut().filter_map(|step| step.code.as_mut()).filter(|code| code.len() > detail.code_bytes)
    {
        let head = &code[..code.floor_char_boundary(detail.code_bytes)];
        *code = format!("{} …", head.rsplit_once('\n').map_or(head, |(lines, _)| lines));
    }
    steps
}

fn path_note(report: &RunReport, shown: usize) -> Value {
    let mut note = Value::Null;
    if let Some(calls) = report.import_calls.filter(|calls| *calls > 0) {
        note = json!({
            "import_setup_calls_collapsed": calls,
            "detail": "calls made while the target was imported are merged, but are not in the path",
        });
    }
    if report.total_steps > shown as u64 {
        note[if report.import_calls.is_some() { "total_execution_steps" } else { "total_steps" }] =
            json!(report.total_steps);
        note["shown"] = json!(shown);
        note["note"] = json!(
            "the middle of the path is left out at `calls_omitted_before`; every call is merged, so get_context shows it, given `trace`"
        );
    }
    note
}

fn end_of(text: &str, bytes: usize) -> String {
    let start = text.ceil_char_boundary(text.len().saturating_sub(bytes));
    format!("{}{}", if start > 0 { "… " } else { "" }, &text[start..])
}

fn without_nulls(mut value: Value) -> Value {
    if let Some(keys) = value.as_object_mut() {
        keys.retain(|_, value| !value.is_null());
    }
    value
}
