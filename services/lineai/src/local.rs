//! Answers from Sightline's own graph, for a workspace that has no Lineai host.

use std::sync::Arc;

use serde_json::{Value, json};
use sightline_bus::Channel;
use sightline_proto::graph::{self, ContextRequest, FindRequest, PathRequest, ReachRequest, Reached, Selector, Symbol};
use sightline_proto::insight::{self, ImpactRequest, OwnersRequest};
use sightline_proto::lineai::{Report, ViewSelector};
use sightline_proto::{Code, Status};

use crate::backend::{Backend, GraphQuery, Operation, Search, View};
use crate::failure::{Failure, Kind};
use crate::model::{Impact, Node};

const NOTICE: &str = "> No Lineai host is set, so this comes from Sightline's own code graph.\n\n";
const REPORT_DEPTH: i64 = 3;
const SEARCH_LIMIT: u32 = 50;

pub struct LocalGraph(pub Channel);

/// Marks a report as not Lineai's.
pub fn say_so(report: &mut Report) {
    report.markdown.insert_str(0, NOTICE);
}

fn failed(status: Status) -> Failure {
    let kind = match status.code() {
        Code::NotFound | Code::InvalidArgument => Kind::NotFound,
        Code::PermissionDenied => Kind::Permission,
        _ => Kind::Configuration,
    };
    Failure::new(kind, status.message())
}

fn selector(view: &View) -> Option<Selector> {
    Some(Selector { source_name: view.id.rsplit_once('@').unwrap_or_default().0.to_owned(), ..Selector::default() })
}

/// A node under the labels that the reports know.
fn node(id: &str, name: &str, kind: &str) -> Node {
    let label = match kind {
        "FUNCTION" => "MethodEntity",
        "CLASS" | "MODEL" | "SCHEMA" | "DTO" | "MIDDLEWARE" => "ClassEntity",
        "API_ENDPOINT" => "Endpoint",
        "TABLE" => "Table",
        "VIEW" => "View",
        "COLUMN" => "Column",
        _ => "File",
    };
    let (http_verb, path) = name
        .split_once(' ')
        .filter(|_| label == "Endpoint")
        .map(|(verb, path)| (verb.to_owned(), path.to_owned()))
        .unzip();
    let name = if label == "Column" { name.rsplit('.').next().unwrap_or(name) } else { name };
    let identity = id.replace("::class::", "::").replace("::", "|");
    Node {
        id: id.to_owned(),
        name: name.to_owned(),
        identity,
        label: label.to_owned(),
        http_verb,
        path,
        ..Node::default()
    }
}

impl LocalGraph {
    async fn find(&self, view: &View, query: &str, limit: u32) -> Result<graph::Found, Failure> {
        let request =
            FindRequest { graph: selector(view), query: query.to_owned(), limit: Some(limit), cursor: String::new() };
        Ok(graph::client(self.0.clone()).find_node(request).await.map_err(failed)?.into_inner())
    }

    async fn reach(&self, view: &View, target: &str, depth: i64) -> Result<Reached, Status> {
        let request =
            ReachRequest { graph: selector(view), targets: vec![target.to_owned()], depth, ..ReachRequest::default() };
        Ok(graph::client(self.0.clone()).reach(request).await?.into_inner())
    }

    async fn owners(&self, view: &View, paths: Vec<String>) -> Result<Vec<insight::Owner>, Failure> {
        let request = OwnersRequest { source_name: selector(view).unwrap_or_default().source_name, paths };
        Ok(insight::client(self.0.clone()).find_owners(request).await.map_err(failed)?.into_inner().owners)
    }

    async fn dependents(&self, view: &View, targets: Vec<String>, depth: i64) -> Result<Value, Failure> {
        let request = ImpactRequest {
            targets,
            depth,
            source_name: selector(view).unwrap_or_default().source_name,
            ..ImpactRequest::default()
        };
        let mut report = json!(insight::client(self.0.clone()).impact(request).await.map_err(failed)?.into_inner());
        report.as_object_mut().and_then(|keys| keys.shift_remove("text"));
        Ok(report)
    }

    async fn dependencies(&self, view: &View, seeds: &[String], depth: i64) -> Result<Value, Failure> {
        let mut found = Vec::new();
        for seed in seeds {
            let request = ContextRequest {
                graph: selector(view),
                node_id: seed.clone(),
                depth,
                direction: "out".to_owned(),
                ..ContextRequest::default()
            };
            let mut context = graph::client(self.0.clone()).get_context(request).await.map_err(failed)?.into_inner();
            context.neighbors.retain(|neighbor| neighbor.side == "out");
            found.push(json!({ "seed": seed, "nodes": context.neighbors, "truncated": context.next_cursor.is_some() }));
        }
        Ok(json!(found))
    }
}

#[async_trait::async_trait]
impl Backend for LocalGraph {
    /// A view is a source, written `NAME@REVISION`.
    async fn view(&self, _: &ViewSelector) -> Result<View, Failure> {
        let basis = graph::client(self.0.clone())
            .connect(graph::ConnectRequest::default())
            .await
            .map_err(failed)?
            .into_inner()
            .basis
            .unwrap_or_default();
        Ok(View { id: format!("{}@{}", basis.source.unwrap_or_default(), basis.revision.unwrap_or(0)), verified: true })
    }

    async fn search(&self, view: &View, search: &Search) -> Result<Arc<[Node]>, Failure> {
        let target = match search {
            Search::Method(name) => {
                let found = self.find(view, name, 500).await?.result;
                return Ok(found
                    .iter()
                    .filter(|hit| hit.r#type == "FUNCTION" && hit.name == *name)
                    .map(|hit| node(&hit.id, &hit.name, &hit.r#type))
                    .collect());
            }
            Search::Table(name) | Search::View(name) => format!("table:{name}"),
            Search::Column { name, table } => format!("column:{table}.{name}"),
        };
        match self.reach(view, &target, 0).await {
            Ok(reached) => Ok(reached.seeds.iter().map(|seed| node(&seed.id, &seed.name, &seed.r#type)).collect()),
            Err(status) if status.code() == Code::NotFound => Ok(Arc::default()),
            Err(status) => Err(failed(status)),
        }
    }

    async fn impact(&self, view: &View, node_id: &str) -> Result<Arc<Impact>, Failure> {
        let reached = self.reach(view, node_id, REPORT_DEPTH).await.map_err(failed)?;
        let symbols: Vec<&Symbol> =
            [&reached.seeds, &reached.affected, &reached.endpoints, &reached.tests].into_iter().flatten().collect();
        let owners = self.owners(view, symbols.iter().map(|symbol| symbol.file.clone()).collect()).await?;
        let mut impact = Impact::default();
        for symbol in &symbols {
            let mut node = node(&symbol.id, &symbol.name, &symbol.r#type);
            node.metrics[0] = symbol.complexity.map(Into::into);
            node.owners.extend(
                owners
                    .iter()
                    .filter(|owner| owner.basis == "CODEOWNERS" && owner.files.contains(&symbol.file))
                    .map(|owner| owner.name.clone()),
            );
            impact.add_node(node);
        }
        for symbol in symbols.iter().filter(|symbol| !symbol.from.is_empty()) {
            let kind = symbol.via.trim_end_matches(&symbol.from).trim().replace(' ', "_").to_uppercase();
            let to = if impact.position(&symbol.from).is_some() { &symbol.from } else { node_id };
            impact.add_edge(kind, &symbol.id, to);
        }
        // Any of these may hide a dependent, so nothing is called safe while there is one.
        let outside_code = reached.mentions.iter().filter(|mention| !matches!(&*mention.kind, "code" | "document"));
        impact.unreadable += reached.unresolved_sites as usize + outside_code.count() + reached.unread.len();
        Ok(Arc::new(impact))
    }

    async fn graph(
        &self,
        view: &View,
        GraphQuery { operation, arguments }: &GraphQuery,
    ) -> Result<Arc<Value>, Failure> {
        let text = |keys: &[&str]| {
            keys.iter().find_map(|key| arguments.get(*key)?.as_str()).unwrap_or_default().replace('|', "::")
        };
        let number = |key: &str| arguments.get(key).and_then(Value::as_i64);
        let seeds: Vec<String> = arguments
            .get("seedNodeIds")
            .and_then(|seeds| serde_json::from_value(seeds.clone()).ok())
            .unwrap_or_default();
        let depth = number("depth").unwrap_or(REPORT_DEPTH);
        let data = match operation {
            Operation::Capabilities => {
                json!({ "operations": ["search", "impact", "path-explain", "validate-change-scope", "owners"] })
            }
            Operation::Search => {
                let limit = number("limit").and_then(|limit| u32::try_from(limit).ok()).unwrap_or(SEARCH_LIMIT);
                json!(self.find(view, &text(&["query", "identityPrefix"]), limit).await?)
            }
            Operation::Impact if text(&["direction"]) == "downstream" => {
                json!({ "downstream": self.dependencies(view, &seeds, depth).await? })
            }
            Operation::Impact if text(&["direction"]) == "both" => {
                json!({ "downstream": self.dependencies(view, &seeds, depth).await?, "upstream": self.dependents(view, seeds, depth).await? })
            }
            Operation::Impact | Operation::ValidateChangeScope => {
                json!({ "upstream": self.dependents(view, seeds, depth).await? })
            }
            Operation::Path => {
                let request =
                    PathRequest { graph: selector(view), from_id: text(&["fromNodeId"]), to_id: text(&["toNodeId"]) };
                json!(graph::client(self.0.clone()).get_edge_path(request).await.map_err(failed)?.into_inner())
            }
            Operation::Owners => {
                let name = text(&["nodeId", "identityPrefix"]);
                let found = self.find(view, &name, SEARCH_LIMIT).await?.result;
                let paths: std::collections::BTreeSet<String> =
                    found.into_iter().filter(|node| node.id.starts_with(&name)).map(|node| node.file).collect();
                if paths.is_empty() {
                    return Err(Failure::new(Kind::NotFound, format!("no node's id starts with `{name}`")));
                }
                json!({ "owners": self.owners(view, paths.into_iter().collect()).await? })
            }
        };
        Ok(Arc::new(json!({ "backend": "sightline", "data": data })))
    }
}
