//! The `knowledge-advanced` toolset: narrower views of the same RPCs.

use serde_json::{Value, json};
use sightline_proto::knowledge::{Edit, ProfileRequest, Question, ReportRequest, Verdict, Window};

use super::{SEE_HISTORY, body, flag, guards, number, reply, sizes, text, window, with_json};
use crate::tool::Effect::{Overwrites, Reads, Updates};
use crate::tool::{Call, Kind, Parameter, Tool};

/// Arguments under the names that the requests know them by.
const RENAMED: [(&str, &str); 3] = [("top_k", "limit"), ("max_candidates", "limit"), ("depth", "max_depth")];
const DRAFT_TEXTS: [&str; 14] = [
    "path",
    "parent_path",
    "role",
    "type_id",
    "type_name",
    "domain_name",
    "source_path",
    "target_path",
    "relation",
    "memory_type",
    "summary",
    "review_after",
    "staleness_risk",
    "evidence",
];
const DRAFT_LISTS: [&str; 5] = ["paths", "child_paths", "signals", "recall_context", "review_questions"];

fn prepared(mut call: Call) -> Call {
    for (from, to) in RENAMED {
        if let Some(value) = call.arguments.remove(from) {
            call.arguments.insert(to.to_owned(), value);
        }
    }
    with_json(call, &["properties"])
}

macro_rules! view {
    ($name:literal, $effect:expr, $rpc:ident($request:ty), $about:literal) => {
        Tool::new($name, $effect, $about, |call| async move {
            let call = prepared(call);
            reply(body(ask!(call, $rpc, $request))?)
        })
    };
}

fn needed(name: &str, about: &str) -> Parameter {
    Parameter::required(name, Kind::String, about)
}

fn note() -> Parameter {
    needed("path", "The note's path, name or alias.")
}

fn profile() -> Parameter {
    text("profile", "A search profile to favour.")
}

fn stage() -> Parameter {
    text("analysis_stage", "all, domains, material_types, hierarchy, event_flow, memory or patterns.").or("all")
}

fn report(name: &str, report: &'static str, file: &str, about: &str) -> Tool {
    let path = if file.is_empty() {
        text("path", "Under .linza/context-packs.")
    } else {
        text("path", "Under .linza/reports.").or(format!(".linza/reports/{file}.md"))
    };
    let build = move |call| async move {
        let mut call = prepared(call);
        call.arguments.insert("report".to_owned(), json!(report));
        reply(body(ask!(call, build_report, ReportRequest))?)
    };
    Tool::new(name, Overwrites, about, build)
        .with([flag("write", false, "Save it instead of returning it."), path])
        .repeatable_if(|arguments| arguments["write"] == false)
        .instead_of_repeating("read_file gives the saved report.")
}

fn looking() -> Vec<Tool> {
    let pair = || [needed("source", "A note."), needed("target", "Another note.")];
    vec![
        view!("index_file", Updates, check_indexed(Question), "Catch up with a file, and say whether it is indexed.")
            .with([
                needed("path", "Relative to the source's root."),
                text("content", "Compared with the file; never indexed in its place."),
            ]),
        view!("suggest_links", Reads, suggest_links(Question), "List the notes most like a note.").with([
            note(),
            profile(),
            number("top_k", 5, "How many."),
        ]),
        view!("get_bridges", Reads, bridges(Question), "List the notes near enough to a note to stand in for a link.")
            .with([note()]),
        view!(
            "calibrate_embeddings",
            Reads,
            calibrate(Window),
            "Measure how alike the notes' vectors are, and suggest thresholds."
        ),
        view!(
            "draft_vault_map",
            Reads,
            draft_map(Window),
            "Give the full map: areas, formats, hierarchy, causes, memories and patterns."
        )
        .with(sizes())
        .with([
            number("max_chunks_per_note", 12, "Ignored."),
            flag("use_embedding_second_pass", true, "Use meaning as well as words."),
            stage(),
        ]),
        view!("audit_tags", Reads, audit_tags(Window), "Find tags that are spelt in several ways."),
        view!("suggest_tag_candidates", Reads, suggest_tags(Question), "Suggest tags for a note.").with([
            note(),
            number("max_candidates", 20, "How many."),
            flag("include_new", true, "Also tags that no note has yet."),
        ]),
        view!("suggest_properties", Reads, suggest_properties(Question), "Suggest `domains` and `role` for a note.")
            .with([note()]),
        view!("explain_relationship", Reads, explain_relationship(Question), "Say what two notes have in common.")
            .with(pair()),
        view!("explain_node", Reads, explain_note(Question), "Give a note's links, bridges and pending intents.")
            .with([note()]),
        view!("who_depends", Reads, dependents(Question), "List the notes that link to a note.")
            .with([note(), number("depth", 1, "Up to 4.")]),
        view!("show_flow", Reads, flow(Question), "Give the route between two notes, or the notes around a query.")
            .with(pair().map(|end| Parameter { required: false, ..end }))
            .with([
                text("query", "What to search for."),
                profile(),
                number("top_k", 8, "How many."),
                number("max_depth", 4, "Up to 6."),
            ]),
        view!("check_rule", Reads, check_rule(Question), "Run one of scan_vault's checks.").with([
            text("rule", "A list of scan_vault, or orphans, duplicates or all.").or("all"),
            text("path", "Only this note."),
        ]),
    ]
}

fn deciding() -> Vec<Tool> {
    let approve_draft = |mut call: Call| async move {
        let is_field = |key: &str| {
            DRAFT_TEXTS.contains(&key)
                || DRAFT_LISTS.contains(&key)
                || ["conflict_candidates", "evolution"].contains(&key)
        };
        let fields = call.arguments.iter().filter(|(key, value)| is_field(key) && **value != "");
        let item: Value = fields.map(|(key, value)| (key, value.clone())).collect();
        call.arguments.insert("item_json".to_owned(), json!(item.to_string()));
        reply(body(ask!(call, approve_draft, Verdict))?)
    };
    let apply = |call: Call| async move {
        let answer = body(ask!(call, apply, Verdict))?;
        reply(super::joined([answer["approval_result"].clone(), answer]))
    };
    let grow = |call: Call| async move {
        let mut answer = body(ask!(call, grow, Verdict))?;
        let growth = answer.as_object_mut().and_then(|answer| answer.shift_remove("growth"));
        reply(super::joined([answer, growth.unwrap_or_default()]))
    };
    let field = |name: &str, kind: Kind| Parameter::optional(name, kind, "A field of the item.");
    vec![
        view!("write_file", Overwrites, write_note(Edit), "Write a Markdown note. A dry run shows the diff.")
            .with([needed("path", "Relative to the source's root."), needed("content", "The whole note.")])
            .with(guards()),
        view!(
            "patch_properties",
            Overwrites,
            patch_properties(Edit),
            "Set front-matter properties, changing no other line."
        )
        .with([
            note(),
            Parameter::required("properties", Kind::Object, "Keys and values."),
            text("namespace", "linza (domains, role, confidence), plain, or a prefix.").or("linza"),
        ])
        .with(guards()),
        Tool::new(
            "approve_draft_item",
            Overwrites,
            "Approve an area, format, role, relation or memory written by hand.",
            approve_draft,
        )
        .with([needed("item_type", "domain, material_type, role, hierarchy_link, causal_link or memory_item.")])
        .with(guards())
        .with(DRAFT_TEXTS.map(|name| field(name, Kind::String)))
        .with(DRAFT_LISTS.map(|name| field(name, Kind::strings())))
        .with([field("conflict_candidates", Kind::Array(Box::new(Kind::Object))), field("evolution", Kind::Object)]),
        Tool::new("approve_review_queue_items", Overwrites, "Accept intents by id.", apply)
            .with([Parameter::required("item_ids", Kind::strings(), "From build_review_apply_queue.")])
            .with(window(40).chain(guards())),
        Tool::new("apply_learned_review_queue", Overwrites, "Accept the intents that follow earlier approvals.", grow)
            .with([text("mode", "review, assisted or autopilot.").or("review")])
            .with(window(40).chain(guards())),
        view!("list_approved_items", Reads, list_approvals(Window), "List approvals, newest first.").with([
            text("item_type", "Only this type."),
            number("limit", 100, "How many."),
            flag("include_revoked", false, "Revoked ones too."),
        ]),
    ]
}

fn profiles() -> [Tool; 4] {
    let name = || needed("name", "The profile's name.");
    [
        view!(
            "create_profile",
            Updates,
            create_profile(ProfileRequest),
            "Save keywords that tilt searches towards a subject."
        )
        .with([
            name(),
            needed("keywords", "The words to favour."),
            text("description", "What it is for."),
            text("parent_profile", "A profile whose words it inherits."),
        ]),
        view!("list_profiles", Reads, list_profiles(ProfileRequest), "List search profiles."),
        view!(
            "switch_profile",
            Updates,
            switch_profile(ProfileRequest),
            "Make a profile the workspace's active one; an empty name clears it."
        )
        .with([name()]),
        view!("get_profile", Reads, get_profile(ProfileRequest), "Give a profile and those it inherits from.")
            .with([name()]),
    ]
}

fn reports() -> [Tool; 8] {
    let limit = |default| [number("limit", default, "How many items.")];
    [
        report(
            "build_diagnostic_report",
            "diagnostic",
            "00 Vault Diagnostic",
            "Report scan_vault's findings in Markdown.",
        ),
        report("build_review_queue", "review_queue", "01 Review Queue", "Report the notes that need attention.")
            .with(limit(30)),
        report("build_bases_plan", "bases_plan", "02 Bases Plan", "Suggest views for Obsidian Bases."),
        report(
            "build_semantic_links",
            "semantic_links",
            "03 Semantic Links",
            "Report notes that are alike but not linked.",
        )
        .with(limit(50)),
        report("build_yaml_suggestions", "yaml_suggestions", "04 YAML Suggestions", "Report suggested properties.")
            .with(limit(50)),
        report(
            "build_tag_vocabulary_report",
            "tag_vocabulary",
            "05 Tag Vocabulary Audit",
            "Report on the tag vocabulary.",
        ),
        report(
            "build_review_apply_queue",
            "apply_queue",
            "06 Review Apply Queue",
            "List pending intents, with a Markdown copy.",
        )
        .with(window(40).chain([stage(), flag("redact", false, "Leave out paths, names and evidence.")])),
        report(
            "create_context_pack",
            "context_pack",
            "",
            "Quote the passages that best answer a query, with paths and lines.",
        )
        .with([
            needed("title", "The pack's title."),
            needed("query", "What to search for."),
            number("top_k", 8, "How many notes."),
            Parameter::optional("budget", Kind::Integer, "The most bytes. Default: 8000."),
        ]),
    ]
}

pub fn tools() -> Vec<Tool> {
    let with_pages = |tool: Tool| match tool.effect {
        Reads => tool,
        _ => tool.repeatable_if(|arguments| arguments["dry_run"] == true).instead_of_repeating(SEE_HISTORY),
    };
    let all = looking().into_iter().chain(deciding().into_iter().map(with_pages)).chain(profiles()).chain(reports());
    all.map(|tool| tool.with([Parameter::source_name()])).collect()
}
