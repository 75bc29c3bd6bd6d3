//! Turns what a request names into the start of a walk.

use sightline_proto::graph::{Symbol, UnresolvedSite};
use sightline_proto::{Code, Status};
use sightline_syntax::facts::{ANY, Datum, DefId, EdgeKind, NodeKind, Role, Traits};

use super::report::symbol;
use super::walk::{Concern, Standing, Step, Walk, verb};
use crate::Result;
use crate::mentions::{Sought, is_word};
use crate::model::{Node, NodeKey, Origin, Side};
use crate::query::{Lookup, resolve};

pub fn seed(verb: &'static str) -> Step<'static> {
    Step::seed(verb, Concern::Signature)
}

pub fn near_matches<'a>(known: impl Iterator<Item = &'a str>, asked: &str) -> String {
    let mut near: Vec<&str> = known.collect();
    let asked = &asked[..asked.floor_char_boundary(256)];
    near.sort_by_cached_key(|id| (strsim::osa_distance(id, asked), *id));
    if near.is_empty() {
        "the source has none of this kind".to_owned()
    } else {
        format!("near matches: {}", near[..near.len().min(6)].join(", "))
    }
}

fn node_of(datum: &Datum) -> NodeKey {
    NodeKey::of(&datum.to_string())
}

impl<'a> Walk<'a> {
    /// Gives the error to report if the target is no node and turns out not to occur in the text either.
    pub fn seed_target(&mut self, lookup: Lookup<'a>, target: &str) -> Result<Option<Status>> {
        let target = target.trim().trim_start_matches("./");
        if let Some(datum) = Datum::parse(target) {
            self.check_datum(&datum)?;
            self.seed_datum(&datum, seed(""));
            return Ok(None);
        }
        if self.seed_contract(target)? {
            return Ok(None);
        }
        if let Some(node) = self.node_at(target) {
            self.seed_whole(node);
            return Ok(None);
        }
        let folder = format!("{}/", target.trim_end_matches('/'));
        let files = self
            .index
            .project
            .files()
            .filter(|(_, file)| file.path == target || target.contains('/') && file.path.starts_with(&folder));
        let files: Vec<NodeKey> = if target.contains("::") {
            Vec::new()
        } else {
            files.map(|(_, file)| file.node(DefId::default())).collect()
        };
        let nodes = if files.is_empty() {
            match resolve(lookup, target) {
                Ok(node) => vec![node],
                Err(error) if error.code() == Code::NotFound && !target.contains("::") && target.contains(is_word) => {
                    self.sought.push(Sought::word(sightline_syntax::paths::file_name(target)));
                    return Ok(Some(error));
                }
                Err(error) => return Err(error),
            }
        } else {
            files.iter().filter_map(|key| self.view.graph.node(*key)).collect()
        };
        nodes.into_iter().for_each(|node| self.seed_whole(node));
        Ok(None)
    }

    /// The innermost definition at `PATH:LINE`.
    fn node_at(&self, target: &str) -> Option<&'a Node> {
        let (path, line) = target.rsplit_once(':')?;
        let (file, line) = (self.index.project.get(self.index.project.find(path)?), line.parse::<u32>().ok()?);
        let around = file.nodes.iter().filter_map(|key| self.view.graph.node(*key)).filter(|node| {
            node.role() != Role::Resource
                && !node.has(Traits::LAMBDA)
                && (node.lines().0..=node.lines().1).contains(&line)
        });
        around.min_by_key(|node| (node.role() == Role::File, node.lines().1 - node.lines().0))
    }

    /// A node with all that it contains.
    fn seed_whole(&mut self, node: &'a Node) {
        self.push(node.key, seed(""));
        let Origin::Source(file, def) = &node.origin else { return };
        let facts = &file.facts;
        let is_inside = |inner: &DefId| facts.outwards(*inner).any(|outer| outer == *def);
        for inner in facts.def_ids().filter(is_inside) {
            let is_listed =
                node.role() == Role::File && facts.def(inner).parent == *def && facts.def(inner).role != Role::Resource;
            if facts.def(inner).role != Role::Resource
                || inner == *def
                || facts.def(inner).kind == NodeKind::ApiEndpoint
            {
                self.push(
                    file.node(inner),
                    if is_listed { seed("") } else { Step { standing: Standing::Passed, ..seed("") } },
                );
            }
            if matches!(facts.def(inner).kind, NodeKind::Table | NodeKind::View | NodeKind::Column)
                || inner == *def && node.kind == NodeKind::Field
            {
                let view = self.view;
                let declared = view.sites(file.node(inner), Side::Out).filter(|site| site.kind == EdgeKind::MapsTo);
                declared
                    .filter_map(|site| Datum::parse(view.id(site.other)))
                    .for_each(|datum| self.seed_datum(&datum, seed("")));
            }
        }
    }

    fn check_datum(&mut self, datum: &Datum) -> Result<()> {
        let schema = &self.index.overview().schema;
        let is_mentioned =
            |datum: &Datum| self.view.graph.node(node_of(datum)).is_some() || schema.present.contains(datum);
        let in_a_join = datum.column.as_deref().is_some_and(|column| {
            is_mentioned(&Datum::column(ANY, column)) && is_mentioned(&Datum::table(&datum.table))
        });
        if let Some(fate) = schema.gone.get(datum) {
            self.warnings.push(format!("{datum} was {fate}; what is listed still uses the old name"));
        } else if !is_mentioned(datum) && !in_a_join {
            let known = self.view.graph.nodes().filter(|node| {
                matches!((&node.origin, node.kind), (Origin::Library, NodeKind::Table | NodeKind::Column))
            });
            let known: Vec<&str> = known.map(|node| &*node.id).filter(|id| !id.contains(ANY)).collect();
            let hint = if known.is_empty() {
                "the source names no tables".to_owned()
            } else {
                near_matches(known.into_iter(), &datum.to_string())
            };
            return Err(Status::not_found(format!("there is no {datum}; {hint}")));
        }
        Ok(())
    }

    /// A column is also used through its fields, by `SELECT *`, and by joins that do not say whose column they mean.
    pub fn seed_datum(&mut self, datum: &Datum, step: Step<'a>) {
        let (view, key, table) = (self.view, node_of(datum), node_of(&Datum::table(&datum.table)));
        if view.graph.node(key).is_none() && step.standing == Standing::Seed {
            self.absent_seeds.push(Symbol { via: step.verb.to_owned(), ..symbol(&Node::shared(&datum.to_string())) });
        }
        let next = |verb| step.onward(datum.to_string(), 1, verb);
        self.push(key, step.clone());
        let Some(column) = &datum.column else { return };
        let uses_table = |node: NodeKey| view.sites(node, Side::Out).any(|site| site.other == table);
        let unqualified =
            view.sites(node_of(&Datum::column(ANY, column)), Side::In).filter(|site| uses_table(site.other));
        for site in view.sites(node_of(&Datum::column(&datum.table, ANY)), Side::In).chain(unqualified) {
            self.reach(site, next(verb(site.kind).unwrap_or("uses")));
        }
        let mappers = |node: NodeKey| {
            view.sites(node, Side::In).filter(|site| site.kind == EdgeKind::MapsTo).map(|site| site.other)
        };
        let nodes = |keys: Vec<NodeKey>| {
            keys.into_iter().filter_map(|key| view.graph.node(key)).filter(|node| node.role() != Role::Resource)
        };
        let fields: Vec<&Node> = nodes(mappers(key).collect()).filter(|node| node.role() != Role::Class).collect();
        for field in &fields {
            self.push(field.key, Step { standing: step.standing, ..step.onward(datum.to_string(), 0, "maps to") });
        }
        if step.standing == Standing::Seed
            && step.verb.is_empty()
            && fields.iter().all(|field| !field.name.eq_ignore_ascii_case(column))
        {
            self.sought.push(Sought::word(column));
        }
        // A model whose fields are not known may use the column anywhere.
        for model in nodes(mappers(table).chain(mappers(table).flat_map(mappers)).collect()) {
            if fields.is_empty() && model.role() != Role::Variable {
                self.push(model.key, next("maps to"))
            } else {
                self.list(model, next("maps to"))
            }
        }
    }

    pub fn seed_confirmed(&mut self, site: &UnresolvedSite) {
        let step = seed("").onward(site.name.clone(), 1, "calls (says the language server)");
        self.note_use(NodeKey::of(&site.id), site.line, &step);
        self.push(NodeKey::of(&site.id), step);
    }
}
