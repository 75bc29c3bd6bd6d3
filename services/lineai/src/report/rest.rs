//! The REST sections of a method's report.

use serde_json::json;

use super::{Document, Row, code, escaped, joined, plain};
use crate::model::{Impact, Node};

const VERBS: [&str; 5] = ["get", "post", "put", "delete", "patch"];
const CONTROLLER_WORDS: [&str; 4] = ["controller", "restendpoint", "apiendpoint", "webservice"];

/// The nodes through which a change may show in an HTTP API.
pub struct RestSurface<'a> {
    impact: &'a Impact,
    endpoints: Vec<&'a Node>,
    annotated: Vec<&'a Node>,
    controllers: Vec<&'a Node>,
}

/// Spring's, ASP.NET's and JAX-RS's ways to bind a method to a route.
fn is_route_annotation(annotation: &str) -> bool {
    let text = annotation.to_lowercase();
    let name = text.split('(').next().unwrap_or_default().rsplit(['.', '@']).next().unwrap_or_default();
    let binds = |verb: &&str| {
        name == *verb || text.contains(&format!("{verb}mapping")) || text.contains(&format!("http{verb}"))
    };
    text.contains("requestmapping") || VERBS.iter().any(binds)
}

fn is_controller(node: &Node) -> bool {
    let has_word = |text: &str| {
        let text = text.to_lowercase();
        CONTROLLER_WORDS.iter().any(|word| text.contains(word))
    };
    has_word(&node.label)
        || node.is_class() && (has_word(&node.name) || node.annotations.iter().any(|text| has_word(text)))
}

impl<'a> RestSurface<'a> {
    /// `nodes` are the concrete ones, in the order to show them.
    pub fn of(impact: &'a Impact, nodes: &[&'a Node]) -> RestSurface<'a> {
        let those = |test: fn(&Node) -> bool| nodes.iter().copied().filter(|node| test(node)).collect();
        RestSurface {
            impact,
            endpoints: those(|node| node.label == "Endpoint"),
            annotated: those(|node| node.is_method() && node.annotations.iter().any(|text| is_route_annotation(text))),
            controllers: those(is_controller),
        }
    }

    pub fn is_touched(&self) -> bool {
        !(self.endpoints.is_empty() && self.annotated.is_empty() && self.controllers.is_empty())
    }

    pub fn write_endpoints(&self, document: &mut Document) {
        if !self.endpoints.is_empty() {
            document.heading(3, "Affected REST Endpoints");
        }
        let row = |node: &&Node| Row {
            text: code(&format!(
                "{} {}",
                node.http_verb.as_deref().unwrap_or("?"),
                node.path.as_ref().unwrap_or(&node.name)
            )),
            data: json!({ "id": node.id, "http_verb": node.http_verb, "path": node.path }),
        };
        document.bullets("/endpoints", self.endpoints.iter().map(row));
    }

    pub fn write_risk(&self, document: &mut Document, doubt: Option<&str>) {
        document.heading(3, "REST API Risk Assessment");
        document.text(match doubt {
            _ if self.is_touched() => {
                "**Alert**: this change can reach a REST API, whose clients may not be in the graph.".to_owned()
            }
            Some(doubt) => format!("Unknown: {doubt}."),
            None => "The graph shows no endpoint, route annotation or controller.".to_owned(),
        });
        if !self.annotated.is_empty() {
            document.heading(4, "REST Methods with Annotations");
        }
        document.bullets("/annotated_methods", self.annotated.iter().map(|node| annotated_row(node)));
        if !self.controllers.is_empty() {
            document.heading(4, "Affected API Controllers");
        }
        let row = |node: &&Node| Row {
            text: format!("{} ({})", code(&node.name), plain(&node.label)),
            data: json!({ "id": node.id, "name": node.name, "label": node.label }),
        };
        document.bullets("/controllers", self.controllers.iter().map(row));
        self.write_dependencies(document);
        if self.is_touched() {
            document.heading(3, "API Change Risk Factors");
            document.text(
                "- A changed path, status code or field breaks clients that are already deployed.\n\
                 - Add rather than alter; if that cannot be done, version the endpoint.\n\
                 - Update the API's description and its contract tests in the same change.",
            );
        }
    }

    fn write_dependencies(&self, document: &mut Document) {
        let Impact { nodes, edges, .. } = self.impact;
        let calls =
            edges.iter().filter(|edge| matches!(edge.kind.as_str(), "INVOKES_ENDPOINT" | "REFERENCES_ENDPOINT"));
        let rows: Vec<Row> = calls
            .map(|edge| (&nodes[edge.from].name, &nodes[edge.to].name))
            .map(|(from, to)| Row {
                text: format!("{} → {}", code(from), code(to)),
                data: json!({ "from": from, "to": to }),
            })
            .collect();
        if !rows.is_empty() {
            document.heading(3, "REST API Dependencies");
        }
        document.bullets("/endpoint_dependencies", rows);
    }
}

fn annotated_row(node: &Node) -> Row {
    let is_shown = |text: &&String| {
        is_route_annotation(text) || ["mapping", "http"].iter().any(|word| text.to_lowercase().contains(word))
    };
    let annotations: Vec<&String> = node.annotations.iter().filter(is_shown).collect();
    Row {
        text: format!("{}: {}", code(&node.name), escaped(&joined(&annotations))),
        data: json!({ "id": node.id, "name": node.name, "annotations": annotations }),
    }
}
