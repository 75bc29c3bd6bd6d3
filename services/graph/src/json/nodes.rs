//! Nodes and gaps in their graph.json form.

use sightline_proto::graph as wire;
use sightline_syntax::Facts;
use sightline_syntax::facts::{Def, DefId, Expr, Parameter, ParameterKind, Role, Text};

use crate::link::SourceFile;
use crate::model::{DYNAMIC, Gap, GapKind, Node, Origin};

const CALL_REASONS: [(GapKind, &str); 3] = [
    (GapKind::Name, "not_in_import_map"),
    (GapKind::Receiver, "unknown_receiver"),
    (GapKind::Callee, "unknown_callee"),
];
const DYNAMIC_TYPES: [(GapKind, &str); 3] = [
    (GapKind::Registry, "registry_dispatch"),
    (GapKind::Reflection, "reflection"),
    (GapKind::Super, "super_not_resolved"),
];

pub fn describe_node<'a>(node: &Node, code: String, gaps: impl Iterator<Item = &'a Gap>) -> wire::Node {
    let mut described = match &node.origin {
        Origin::Loaded(loaded) => (**loaded).clone(),
        Origin::Source(file, def) => from_facts(bare(node), file, *def),
        Origin::Library => bare(node),
    };
    let metadata = described.metadata.get_or_insert_default();
    (metadata.unresolved_calls, metadata.dynamic_gaps) = split_gaps(gaps);
    wire::Node { code, ..described }
}

fn bare(node: &Node) -> wire::Node {
    let wire::NodeSummary { id, name, r#type, file, line_start, line_end } = node.summary();
    wire::Node {
        format: id.clone(),
        id,
        r#type,
        signature: Some(wire::Signature {
            inputs: Vec::new(),
            outputs: Some(wire::Output { r#type: name.clone(), nullable: false }),
        }),
        name,
        location: Some(wire::Location { file_path: file, line_start, line_end, ..wire::Location::default() }),
        side_effects: vec!["NONE".to_owned()],
        error_handling: Some(wire::ErrorHandling::default()),
        version: Some(wire::Version::default()),
        ..wire::Node::default()
    }
}

fn from_facts(mut node: wire::Node, file: &SourceFile, id: DefId) -> wire::Node {
    let (facts, def) = (&file.facts, file.facts.def(id));
    if let (Some(location), Some(cell)) = (&mut node.location, def.cell) {
        (location.cell_index, location.cell_line_start, location.cell_line_end) =
            (Some(cell.index), Some(cell.lines.0), Some(cell.lines.1));
    }
    node.signature = Some(signature(file, def));
    node.side_effects = Some(def.side_effects.iter_names().map(|(name, _)| name.to_owned()).collect::<Vec<_>>())
        .filter(|names| !names.is_empty())
        .unwrap_or(node.side_effects);
    if let Some(errors) = &def.errors {
        let texts = |texts: &[Text]| texts.iter().map(|text| facts.text(*text).to_owned()).collect();
        node.error_handling = Some(wire::ErrorHandling {
            has_try_catch: errors.has_try_catch,
            throws: texts(&errors.throws),
            catches: texts(&errors.catches),
            propagates: errors.propagates,
            silent_fail: errors.silent_fail,
        });
    }
    let (complexity, is_test) =
        (Some(def.complexity).filter(|_| def.role != Role::Variable), Some(facts.is_test(&file.path, id)));
    node.metadata =
        Some(wire::NodeMetadata { complexity, is_test, doc: written(facts, def.doc), ..wire::NodeMetadata::default() });
    node
}

fn written(facts: &Facts, text: Text) -> Option<String> {
    (text != Text::default()).then(|| facts.text(text).to_owned())
}

fn signature(file: &SourceFile, def: &Def) -> wire::Signature {
    let facts = &file.facts;
    let constructor =
        facts.bindings(def.scope, file.semantics.constructor).last().map(|binding| facts.expr(binding.value));
    let parameters = match (def.role, constructor) {
        (Role::Class, Some(Expr::Def(constructor))) => &facts.def(constructor).parameters,
        _ => &def.parameters,
    };
    let (r#type, nullable) = match (def.role, written(facts, def.result_text)) {
        (Role::Function, Some(text)) => {
            let nullable =
                ["None", "Optional", "null", "undefined", "Option<", "?"].iter().any(|sign| text.contains(sign));
            (text, nullable)
        }
        (Role::Function, None) => ("unknown".to_owned(), true),
        (Role::File, _) => ("module".to_owned(), false),
        (Role::Variable, _) => ("unknown".to_owned(), true),
        (Role::Class | Role::Resource, _) => (facts.text(def.name).to_owned(), false),
    };
    wire::Signature {
        inputs: parameters.iter().map(|parameter| input(facts, parameter)).collect(),
        outputs: Some(wire::Output { r#type, nullable }),
    }
}

fn input(facts: &Facts, parameter: &Parameter) -> wire::Input {
    let stars = match parameter.kind {
        ParameterKind::Rest => "*",
        ParameterKind::Keywords => "**",
        ParameterKind::Positional | ParameterKind::KeywordOnly => "",
    };
    wire::Input {
        name: [stars, facts.text(parameter.name)].concat(),
        r#type: written(facts, parameter.type_text).unwrap_or_else(|| "unknown".to_owned()),
        required: stars.is_empty() && parameter.default.is_none(),
        default: written(facts, parameter.default_text),
    }
}

pub fn split_gaps<'a>(gaps: impl Iterator<Item = &'a Gap>) -> (Vec<wire::UnresolvedCall>, Vec<wire::DynamicGap>) {
    let (mut calls, mut dynamic) = (Vec::new(), Vec::new());
    for Gap { kind, name, line } in gaps {
        let label = |table: [(GapKind, &str); 3]| {
            table.iter().find(|(known, _)| known == kind).map(|(_, label)| (*label).to_owned())
        };
        let name_if = |wanted| (*kind == wanted).then(|| name.to_string());
        calls.extend(label(CALL_REASONS).map(|reason| wire::UnresolvedCall {
            name: name.to_string(),
            line: *line,
            reason,
        }));
        dynamic.extend(label(DYNAMIC_TYPES).map(|r#type| wire::DynamicGap {
            r#type,
            key: name_if(GapKind::Registry),
            attr: name_if(GapKind::Reflection),
            method: name_if(GapKind::Super),
            line: *line,
            reason: (*kind == GapKind::Super).then(|| "parent_class_not_in_store".to_owned()),
        }));
    }
    (calls, dynamic)
}

pub fn take_gaps(metadata: &mut wire::NodeMetadata) -> Vec<Gap> {
    let kind = |table: [(GapKind, &str); 3], label: &str| {
        table.iter().find(|(_, known)| *known == label).unwrap_or(&table[0]).0
    };
    let calls = metadata.unresolved_calls.drain(..).map(|call| Gap {
        kind: kind(CALL_REASONS, &call.reason),
        name: call.name.into(),
        line: call.line,
    });
    let dynamic = metadata.dynamic_gaps.drain(..).map(|gap| Gap {
        kind: kind(DYNAMIC_TYPES, &gap.r#type),
        name: gap.key.or(gap.attr).or(gap.method).map_or(DYNAMIC.into(), Into::into),
        line: gap.line,
    });
    calls.chain(dynamic).collect()
}
