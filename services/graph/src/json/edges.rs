//! Edges in their graph.json form.

use md5::{Digest, Md5};
use sightline_proto::graph as wire;
use sightline_syntax::facts::{EdgeKind, Role};

use crate::model::{Edge, RuntimeSource, View};

/// The sites listed for one edge.
const MAX_LINES: usize = 20;

pub fn summarise_edge(view: View<'_>, edge: &Edge) -> wire::EdgeSummary {
    let (kind, from, to) = (edge.key.kind.name(), view.id(edge.key.from), view.id(edge.key.to));
    let digest = Md5::digest([kind, from, to].join(":"));
    wire::EdgeSummary {
        id: format!("{}_{}", kind.to_lowercase(), hex::encode(&digest[..6])),
        r#type: kind.to_owned(),
        from: from.to_owned(),
        to: to.to_owned(),
        criticality: criticality(view, edge).to_owned(),
        source: edge.runtime.map_or(RuntimeSource::Static, |runtime| runtime.source).name().to_owned(),
        runtime_confirmed: edge.runtime.is_some(),
        call_count: edge.runtime.map_or(0, |runtime| runtime.call_count),
        lines: edge.lines.iter().copied().take(MAX_LINES).collect(),
        resolution: edge.resolution.name(),
    }
}

pub fn describe_edge(view: View<'_>, edge: &Edge) -> wire::Edge {
    use EdgeKind::*;

    let wire::EdgeSummary {
        id, r#type, from, to, criticality, source, runtime_confirmed, call_count, resolution, ..
    } = summarise_edge(view, edge);
    let kind = edge.key.kind;
    let (can_fail, failure_impact) = match kind {
        _ if source != "static" => (false, "runtime-observed"),
        Imports | ImportsSideEffect => (true, "import error at startup"),
        Instantiates => (true, "object creation failure"),
        DelegatesTo => (true, "delegation target missing"),
        Contains => (false, "method unreachable"),
        Inherits | Implements | Overrides => (false, "type hierarchy mismatch"),
        CallsExternal => (true, "remote service unavailable"),
        Reads | Writes | PublishesTo | SubscribesTo => (true, "data access failure"),
        Validates => (true, "validation error"),
        Renders | Extends | ServesStatic => (true, "file not found"),
        _ => (false, "N/A"),
    };
    let at_startup = matches!(
        kind,
        Imports | ImportsSideEffect | Contains | Inherits | Implements | Overrides | UsesAppInstance | MapsTo
    );
    let behavior = if kind == ReferencesStatic { "SILENT_FAIL" } else { "THROW" };
    wire::Edge {
        id,
        r#type,
        from,
        to,
        direction: "UNIDIRECTIONAL".to_owned(),
        contract: Some(wire::Contract::default()),
        criticality,
        on_failure: Some(wire::OnFailure { behavior: behavior.to_owned(), fallback_node: None }),
        performance: Some(wire::Performance::default()),
        metadata: Some(wire::EdgeMetadata {
            is_async: kind == CallsAsync,
            can_fail,
            failure_impact: failure_impact.to_owned(),
            frequency: if at_startup { "ONCE_AT_STARTUP" } else { "PER_REQUEST" }.to_owned(),
            runtime_confirmed,
            call_count,
            source,
        }),
        lines: edge.lines.clone(),
        resolution,
    }
}

fn criticality(view: View<'_>, edge: &Edge) -> &'static str {
    use EdgeKind::*;

    let reads_property = || view.graph.node(edge.key.to).is_some_and(|target| target.role() == Role::Function);
    match edge.key.kind {
        Imports | ImportsSideEffect | Contains | DelegatesTo | Writes | Handles | Guards | UsesAppInstance
        | Renders | MapsTo => "HIGH",
        Returns | Transforms | ReferencesStatic | References => "LOW",
        Reads if reads_property() => "LOW",
        _ => "MEDIUM",
    }
}
