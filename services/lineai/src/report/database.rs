//! The report on the tables, views or columns that match a name.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value, json};
use sightline_proto::lineai::{DatabaseImpactRequest, Report};

use super::failures::failure_data;
use super::{Document, Row, cells, code, doubt, hit_row, joined, metric, name_rows, ownership_lines, plain, sorted};
use super::{unresolved_section, view_line};
use crate::backend::View;
use crate::failure::Failure;
use crate::model::{Edge, Impact, Node};

const BEST_PRACTICES: &str = "- Add first, move the readers and writers over, and remove only in a later release.\n\
    - Rehearse the migration and its rollback on a copy of the real data.\n\
    - Agree the order of deployment with the owners of each application above.\n\
    - Search for SQL that is built at run time, which a scan cannot see.";

pub struct DatabaseFindings<'a> {
    pub request: &'a DatabaseImpactRequest,
    pub view: &'a View,
    pub fetched: Vec<(&'a Node, Result<Arc<Impact>, Failure>)>,
    pub left_out: Vec<&'a Node>,
}

struct Dependent<'a> {
    at: usize,
    kinds: Vec<&'a str>,
    via_table: bool,
}

/// What one hit's graph says about it.
struct Analysis<'a> {
    hit: &'a Node,
    impact: &'a Impact,
    schema: Option<&'a str>,
    table: Option<&'a str>,
    /// Whatever uses the hit and is no database object. Relationships of a kind unknown to us count too.
    code: Vec<Dependent<'a>>,
    objects: Vec<Dependent<'a>>,
    applications: Vec<&'a str>,
    owners: Vec<&'a str>,
    reviewers: Vec<&'a str>,
    doubt: Option<String>,
}

fn is_database_object(node: &Node) -> bool {
    matches!(node.label.as_str(), "Table" | "View" | "Column")
}

fn schema_of<'a>(node: &'a Node, schemas: &HashSet<&str>) -> Option<&'a str> {
    node.identity.split('|').nth(1).filter(|name| schemas.contains(name)).or(node.schema.as_deref())
}

fn schema_names(impact: &Impact) -> HashSet<&str> {
    impact.nodes.iter().filter(|node| node.label == "Schema").map(|node| node.name.as_str()).collect()
}

impl<'a> Analysis<'a> {
    fn of(hit: &'a Node, impact: &'a Impact) -> Analysis<'a> {
        let (nodes, target) = (&impact.nodes, impact.position(&hit.id));
        let holders =
            target.into_iter().flat_map(|at| impact.edges_to(at)).filter(|edge| edge.kind == "CONTAINS_COLUMN");
        let table = holders.map(|edge| edge.from).find(|at| is_database_object(&nodes[*at]));
        let users_of = |node: Option<usize>, via_table| {
            let users = node.into_iter().flat_map(|at| impact.dependents_of(at));
            users.map(move |(at, kinds)| Dependent { at, kinds, via_table })
        };
        let (objects, mut code): (Vec<_>, Vec<_>) =
            users_of(target, false).partition(|user| is_database_object(&nodes[user.at]));
        let direct: HashSet<usize> = code.iter().map(|user| user.at).collect();
        code.extend(
            users_of(table, true).filter(|user| !direct.contains(&user.at) && !is_database_object(&nodes[user.at])),
        );

        let holders = code.iter().flat_map(|user| impact.containers_of(user.at));
        let owning: Vec<usize> =
            code.iter().map(|user| user.at).chain(holders.filter(|at| nodes[*at].is_class())).collect();
        let people = |role: fn(&Node) -> &Vec<String>| sorted(owning.iter().flat_map(|at| role(&nodes[*at])));
        let reached = impact.distances_to(target, |edge| edge.kind != "GROUPS" && edge.kind != "REFERENCES_GROUP");
        let groups_reached = |edge: &&Edge| edge.kind == "GROUPS" && reached[edge.to].is_some();
        let groups = impact.edges.iter().filter(groups_reached).map(|edge| &nodes[edge.from]);
        Analysis {
            hit,
            impact,
            schema: target.and_then(|at| schema_of(&nodes[at], &schema_names(impact))).or(hit.schema.as_deref()),
            table: table.map(|at| nodes[at].name.as_str()),
            applications: sorted(groups.filter(|node| node.label == "Application").map(|node| &node.name)),
            owners: people(|node| &node.owners),
            reviewers: people(|node| &node.reviewers),
            code,
            objects,
            doubt: doubt(impact, &hit.id),
        }
    }

    fn risk(&self) -> &'static str {
        match self.code.len() + self.objects.len() {
            21.. => "high",
            6.. => "medium",
            _ if self.doubt.is_some() => "unknown",
            _ => "low",
        }
    }

    fn facts(&self) -> Value {
        json!({
            "id": self.hit.id, "name": self.hit.name, "schema": self.schema, "table": self.table, "risk": self.risk(),
            "incomplete": self.doubt, "applications": self.applications, "owners": self.owners, "reviewers": self.reviewers,
        })
    }

    fn write(&self, document: &mut Document, index: usize) {
        let parts = [self.schema.or(Some("Unknown")), self.table, Some(&self.hit.name)];
        let name = code(&parts.into_iter().flatten().collect::<Vec<_>>().join("."));
        document.heading(3, &format!("{}. {name}", index + 1));
        let ownership = ownership_lines(&self.owners, &self.reviewers);
        if !ownership.is_empty() {
            document.heading(4, "Code Ownership");
            document.text(ownership.join("\n"));
        }
        if let Some(table) = self.table {
            document.text(format!("This column is part of {}.", code(table)));
        }
        document.heading(4, "Code Dependencies");
        document.text(match (self.code.len(), &self.doubt) {
            (0, Some(doubt)) => format!("Unknown: {doubt}."),
            (0, None) => "No scanned code refers to it.".to_owned(),
            (count, _) => format!("Code elements that refer to it: {count}."),
        });
        document.continue_as(format!("Code Dependencies of {name}"));
        let columns = ["Code Element", "Type", "Relationship", "Reference", "Complexity"];
        document.table(&format!("/hits/{index}/code"), &columns, self.code.iter().map(|user| self.code_row(user)));
        if !self.objects.is_empty() {
            document.heading(4, "Related Database Objects");
            document.text(format!("Database objects that refer to it: {}.", self.objects.len()));
        }
        let schemas = schema_names(self.impact);
        let row = |user: &Dependent| {
            let node = &self.impact.nodes[user.at];
            let schema = schema_of(node, &schemas);
            Row {
                text: cells(&[&node.name, &node.label, schema.unwrap_or("Unknown")]),
                data: json!({ "id": node.id, "name": node.name, "label": node.label, "schema": schema }),
            }
        };
        document.continue_as(format!("Related Database Objects of {name}"));
        document.table(
            &format!("/hits/{index}/objects"),
            &["Database Object", "Type", "Schema"],
            self.objects.iter().map(row),
        );
        self.write_risk(document);
    }

    fn code_row(&self, user: &Dependent) -> Row {
        let node = &self.impact.nodes[user.at];
        let reference = if user.via_table { "indirect (via table)" } else { "direct" };
        Row {
            text: cells(&[&node.name, &node.label, &joined(&user.kinds), reference, &metric(&node.metrics[0])]),
            data: json!({
                "id": node.id, "name": node.name, "label": node.label, "relationships": user.kinds,
                "direct": !user.via_table, "complexity": node.metrics[0],
            }),
        }
    }

    fn write_risk(&self, document: &mut Document) {
        let (risk, count) = (self.risk(), self.code.len() + self.objects.len());
        let tier = format!("**{}{} risk**", risk[..1].to_uppercase(), &risk[1..]);
        document.heading(4, "Risk Assessment");
        document.text(match &self.doubt {
            Some(doubt) if risk == "unknown" => format!("{tier}: {doubt}."),
            Some(doubt) => format!("{tier} or more: at least {count} dependents, as {doubt}."),
            None => format!("{tier}. Dependents: {count}."),
        });
        if self.applications.len() > 1 {
            document.text(format!("**Warning**: {} applications use it.", self.applications.len()));
        }
    }
}

impl DatabaseFindings<'_> {
    /// An error if no hit could be analysed.
    pub fn report(&self) -> Result<Report, Failure> {
        let DatabaseImpactRequest { entity_type, name, table_or_view, cursor, .. } = self.request;
        let graphs = self.fetched.iter().filter_map(|(hit, impact)| Some((*hit, &**impact.as_ref().ok()?)));
        let analyses: Vec<Analysis> = graphs.map(|(hit, impact)| Analysis::of(hit, impact)).collect();
        let failures: Vec<_> =
            self.fetched.iter().filter_map(|(hit, impact)| Some((hit, impact.as_ref().err()?))).collect();
        let matches = self.fetched.len() + self.left_out.len();
        let mut facts = json!({
            "entity_type": entity_type, "name": name, "view_id": self.view.id, "matches": matches,
            "hits": analyses.iter().map(Analysis::facts).collect::<Value>(),
        });
        if let Some((_, failure)) = failures.first().filter(|_| analyses.is_empty()) {
            (facts["error"], facts["code"]) = (json!(failure.message), json!(failure.kind.code()));
        }
        let place = if table_or_view.is_empty() { String::new() } else { format!(" in {}", code(table_or_view)) };
        let mut document =
            Document::new(format!("Database Impact Analysis: {entity_type} {}{place}", code(name)), facts);
        document.heading(2, "Overview");
        document.text(format!(
            "- **Matches**: {matches}\n- **Analysed**: {} of {matches}\n{}",
            analyses.len(),
            view_line(self.view)
        ));
        if !self.left_out.is_empty() {
            document.heading(3, "Matches not analysed");
            document.text(format!("The impact of these {} is unknown. `node_id` picks one.", self.left_out.len()));
        }
        document.bullets("/not_analysed", self.left_out.iter().map(|hit| hit_row(&hit.id, hit)));
        if !analyses.is_empty() {
            write_analyses(&mut document, &analyses, analyses.len() == matches);
        }
        if !failures.is_empty() {
            document.heading(2, "Impact retrieval failures");
            document.text("The impact of these is unknown.");
        }
        document.bullets("/failures", failures.iter().map(|(hit, failure)| failure_row(hit, failure)));
        Ok(Report { is_error: analyses.is_empty(), ..document.page(cursor)? })
    }
}

fn write_analyses(document: &mut Document, analyses: &[Analysis], covers_all_hits: bool) {
    let mut applications: Vec<&str> = analyses.iter().flat_map(|analysis| analysis.applications.clone()).collect();
    applications.sort_unstable();
    applications.dedup();
    let is_whole = covers_all_hits && analyses.iter().all(|analysis| analysis.doubt.is_none());
    document.heading(2, "Application Impact");
    document.text(match applications.len() {
        0 => "Which applications are affected is unknown: the graph names none.".to_owned(),
        count => format!("Affected applications: {}{count}.", if is_whole { "" } else { "at least " }),
    });
    document.bullets("/applications", name_rows(&applications));
    document.heading(2, "Detailed Analysis");
    for (index, analysis) in analyses.iter().enumerate() {
        analysis.write(document, index);
    }
    document.heading(2, "Best Practices for Database Changes");
    document.text(BEST_PRACTICES);
    unresolved_section(document, analyses.iter().map(|analysis| analysis.impact));
}

fn failure_row(hit: &Node, failure: &Failure) -> Row {
    let status = failure.status.map(|status| format!(", HTTP {status}")).unwrap_or_default();
    let mut data = failure_data(failure);
    (data["id"], data["name"]) = (json!(hit.id), json!(hit.name));
    Row { text: format!("{}: `{}`{status}: {}", code(&hit.name), failure.kind.code(), plain(&failure.message)), data }
}
