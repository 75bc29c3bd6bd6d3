//! The outline of a source or a folder: its parts, where it starts, what it serves and what most of it rests on.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use sightline_proto::Caller;
use sightline_proto::graph::{Dependency, Landmark, Part, Survey, SurveyRequest, Symbol};
use sightline_syntax::facts::{ContractKind, EdgeKind, NodeKind, Party, Role, Traits};
use sightline_syntax::nature::Standing;

use super::{Cursor, across, parts};
use crate::index::Index;
use crate::model::{Node, NodeKey, Resolution, Side, View};
use crate::{GraphService, Result};

const CENTRAL_SYMBOLS: usize = 20;
/// So that one file of helpers cannot fill the list.
const CENTRAL_IN_ONE_FILE: usize = 3;

struct Surveyor<'a> {
    view: View<'a>,
    index: &'a Index,
    /// The language of each file that is the project's own code: no test, example or generated file.
    own: FxHashMap<&'a str, &'static str>,
    /// The nodes of those files that are in the folder, in the order of graph.json.
    nodes: Vec<&'a Node>,
    folder: &'a str,
}

fn landmark(node: &Node) -> Landmark {
    let (id, name, file) = (node.id.to_string(), node.name.to_string(), node.path().to_owned());
    Landmark { id, name, file, line: node.lines().0, users: None }
}

impl<'a> Surveyor<'a> {
    fn new(view: View<'a>, index: &'a Index, folder: &'a str) -> Surveyor<'a> {
        let files = index.project.files().map(|(_, file)| file);
        let code = files.filter(|file| Standing::of(&file.path, "") == Standing::Primary);
        let own: FxHashMap<_, _> = code.filter_map(|file| Some((file.path.as_str(), file.language?.name()))).collect();
        let is_wanted = |node: &&Node| node.path().starts_with(folder) && own.contains_key(node.path());
        let mut nodes: Vec<&Node> = view.graph.nodes().filter(is_wanted).collect();
        nodes.sort_unstable_by_key(|node| node.position());
        Surveyor { view, index, own, nodes, folder }
    }

    /// The project's own files at the other end of a node's edges.
    fn files_on(&self, side: Side, node: NodeKey) -> impl Iterator<Item = &'a str> {
        let sites = self.view.sites(node, side);
        // A handler's edge leads to its route, though it is the route that uses the handler.
        let is_use = |kind| !matches!(kind, EdgeKind::Contains | EdgeKind::Handles | EdgeKind::Guards);
        let uses = sites.filter(move |site| is_use(site.kind) && site.resolution != Resolution::Argument);
        let remote = across::parties(self.view, node, side).map(|(_, party)| party);
        (uses.filter_map(|site| self.view.graph.node(site.other)).chain(remote).map(Node::path))
            .filter(|path| self.own.contains_key(path))
    }

    fn parts(&self) -> Vec<Part> {
        let files = |inside: bool| self.own.keys().copied().filter(move |path| path.starts_with(self.folder) == inside);
        let inner = parts::divide(self.folder, files(true).collect());
        let outer = parts::divide("", files(false).collect());
        let members = inner.iter().chain(&outer).flat_map(|(part, files)| files.iter().map(move |file| (*file, *part)));
        let part_of: FxHashMap<&str, &str> = members.collect();
        let mut users = BTreeMap::<&str, BTreeMap<&str, FxHashSet<&str>>>::new();
        for node in &self.nodes {
            let part = part_of[node.path()];
            for used in self.files_on(Side::Out, node.key).map(|file| part_of[file]).filter(|used| *used != part) {
                users.entry(part).or_default().entry(used).or_default().insert(node.path());
            }
        }
        let describe = |(part, files): (&&str, &Vec<&str>)| {
            let used = users.get(part).into_iter().flatten();
            let mut uses: Vec<Dependency> =
                used.map(|(on, users)| Dependency { on: shown(on), count: users.len() as u32 }).collect();
            uses.sort_by_key(|used| Reverse(used.count));
            let languages: BTreeSet<String> = files.iter().map(|file| self.own[file].to_owned()).collect();
            Part { path: shown(part), files: files.len() as u32, languages: Vec::from_iter(languages), uses }
        };
        let mut parts: Vec<Part> = inner.iter().map(describe).collect();
        parts.sort_by_key(|part| Reverse(part.files));
        parts
    }

    fn entry_points(&self) -> Vec<Landmark> {
        let is_main = |node: &Node| node.role() == Role::Function && node.name.eq_ignore_ascii_case("main");
        let with_main: FxHashSet<&str> =
            self.nodes.iter().filter(|node| is_main(node)).map(|node| node.path()).collect();
        let is_entry = |node: &Node| match node.kind {
            // Its name alone makes a file an entry point, but one that other code uses is a module like any other.
            NodeKind::EntryPoint | NodeKind::ModuleInit => {
                !with_main.contains(node.path()) && self.files_on(Side::In, node.key).all(|user| user == node.path())
            }
            NodeKind::CronJob | NodeKind::MessageConsumer => true,
            _ => is_main(node),
        };
        let mut entries: Vec<Landmark> =
            self.nodes.iter().filter(|node| is_entry(node)).map(|node| landmark(node)).collect();
        entries.sort_by_key(|entry| entry.file.matches('/').count());
        entries
    }

    fn routes(&self) -> Vec<Landmark> {
        let endpoints = &self.index.contracts.endpoints;
        let mut routes = Vec::new();
        for node in &self.nodes {
            let names = endpoints.get(&node.key).into_iter().flatten();
            routes.extend(names.map(|name| Landmark { name: name.clone(), ..landmark(node) }));
        }
        // Short paths first, as they name the main things that are served.
        routes.sort_by_key(|route| route.name.trim_end_matches('/').matches('/').count());
        routes
    }

    /// The contracts of one kind that the folder is party to. Each is placed at its provider if it has one here.
    fn contracts(&self, wanted: ContractKind) -> Vec<Landmark> {
        let mut places = BTreeMap::new();
        for party in [EdgeKind::Provides, EdgeKind::Declares, EdgeKind::Consumes] {
            for node in &self.nodes {
                for site in self.view.sites(node.key, Side::Out).filter(|site| site.kind == party) {
                    let id = self.view.id(site.other);
                    if let Some((_, name)) = ContractKind::parse(id).filter(|(kind, _)| *kind == wanted) {
                        let (name, line) = (name.to_owned(), site.line);
                        places.entry(id).or_insert(Landmark { id: id.to_owned(), name, line, ..landmark(node) });
                    }
                }
            }
        }
        places.into_values().collect()
    }

    fn is_own(&self, node: NodeKey) -> bool {
        self.view.graph.node(node).is_some_and(|node| self.own.contains_key(node.path()))
    }

    fn provides(&self, id: &str) -> bool {
        let mut offers = self.index.contracts.offered.get(id).into_iter().flatten();
        across::carries_work(id) && offers.any(|(party, node)| *party == Party::Provides && self.is_own(*node))
    }

    fn consumes(&self, id: &str) -> bool {
        let joined = self.view.sites(NodeKey::of(id), Side::In).filter(|site| site.kind == EdgeKind::Consumes);
        let loose = self.index.contracts.loose_consumers(id).map(|consumer| consumer.from);
        joined.map(|site| site.other).chain(loose).any(|consumer| self.is_own(consumer))
    }

    fn first_tests(&self) -> Vec<Symbol> {
        let mut tests: Vec<&Node> = self.view.graph.nodes().filter(|node| node.is_test()).collect();
        tests.sort_unstable_by_key(|test| test.position());
        tests.dedup_by_key(|test| test.path());
        let symbol =
            |test: &Node| Symbol { id: test.id.to_string(), file: test.path().to_owned(), ..Symbol::default() };
        tests.into_iter().map(symbol).collect()
    }

    /// Those that the schema still has, the most used first. For a folder, only those that it uses.
    fn tables(&self) -> Vec<Landmark> {
        let present = self.index.overview().schema.present.iter().filter(|datum| datum.column.is_none());
        let nodes = present.filter_map(|table| self.view.graph.node(NodeKey::of(&table.to_string())));
        let used = |node: &Node| {
            let mappers =
                |to| self.view.sites(to, Side::In).filter(|site| site.kind == EdgeKind::MapsTo).map(|site| site.other);
            // A model maps to the table itself, or to its own declaration of it.
            let named = mappers(node.key).chain(mappers(node.key).flat_map(mappers)).chain([node.key]);
            let users =
                named.flat_map(|name| self.files_on(Side::In, name)).filter(|user| user.starts_with(self.folder));
            let users = Some(users.collect::<FxHashSet<_>>().len() as u32);
            Landmark { file: String::new(), users, ..landmark(node) }
        };
        let mut tables: Vec<Landmark> = nodes.map(used).collect();
        tables.retain(|table| self.folder.is_empty() || table.users > Some(0));
        tables.sort_by_key(|table| Reverse(table.users));
        tables
    }

    fn central(&self) -> Vec<Landmark> {
        let symbols = self.nodes.iter().filter(|node| matches!(node.role(), Role::Class | Role::Function));
        let users = |node: &Node| -> FxHashSet<&str> {
            self.files_on(Side::In, node.key).filter(|user| *user != node.path()).collect()
        };
        let mut used: Vec<(usize, &Node)> = symbols
            .filter(|node| !node.is_constructor() && !node.is_local() && !node.has(Traits::UNNAMED))
            .map(|node| (users(node).len(), *node))
            .collect();
        used.sort_by_key(|(users, _)| Reverse(*users));
        let mut listed = FxHashMap::<&str, usize>::default();
        used.retain(|(users, node)| {
            let in_its_file = listed.entry(node.path()).or_default();
            *in_its_file += 1;
            *users > 0 && *in_its_file <= CENTRAL_IN_ONE_FILE
        });
        let best = used.into_iter().take(CENTRAL_SYMBOLS);
        best.map(|(users, node)| Landmark { users: Some(users as u32), ..landmark(node) }).collect()
    }
}

fn shown(folder: &str) -> String {
    if folder.is_empty() { "./" } else { folder }.to_owned()
}

impl GraphService {
    pub async fn take_survey(&self, caller: &Caller, request: SurveyRequest) -> Result<Survey> {
        let opened = self.open(caller, request.graph, Cursor::default().at(request.revision)).await?;
        let index = &opened.live()?.index;
        let surveyor = Surveyor::new(opened.view(), index, &request.folder);
        // A link to `/` leads to a source's own site, not to another's.
        let is_consumed = |id: &String| !id.ends_with(" /") && surveyor.consumes(id) && !surveyor.provides(id);
        Ok(Survey {
            parts: surveyor.parts(),
            entry_points: surveyor.entry_points(),
            routes: surveyor.routes(),
            rpcs: surveyor.contracts(ContractKind::Rpc),
            topics: surveyor.contracts(ContractKind::Topic),
            tables: surveyor.tables(),
            central: surveyor.central(),
            tests: surveyor.first_tests(),
            provided: index.contracts.offered.keys().filter(|id| surveyor.provides(id)).cloned().collect(),
            consumed: request.foreign_contracts.into_iter().filter(is_consumed).collect(),
            basis: Some(opened.basis.clone()),
        })
    }
}
