//! Turns what a request names into the start of a walk.

use sightline_proto::Status;
use sightline_proto::graph::{Symbol, UnresolvedSite};
use sightline_syntax::facts::{ANY, Datum, DefId, EdgeKind, NodeKind, Role};

use super::report::symbol;
use super::walk::{Standing, Step, Walk, verb};
use crate::Result;
use crate::model::{Node, NodeKey, Origin, Side};
use crate::query::resolve;

pub fn seed(verb: &'static str) -> Step<'static> {
    Step { depth: 0, standing: Standing::Seed, verb, from: "".into() }
}

fn node_of(datum: &Datum) -> NodeKey {
    NodeKey::of(&datum.to_string())
}

impl<'a> Walk<'a> {
    pub fn seed_target(&mut self, target: &str) -> Result<()> {
        let target = target.trim().trim_start_matches("./");
        if let Some(datum) = Datum::parse(target) {
            self.check_datum(&datum)?;
            self.seed_datum(&datum, seed(""));
            return Ok(());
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
            vec![resolve(self.view, target)?]
        } else {
            files.iter().filter_map(|key| self.view.graph.node(*key)).collect()
        };
        nodes.into_iter().for_each(|node| self.seed_whole(node));
        Ok(())
    }

    /// A node with all that it contains.
    fn seed_whole(&mut self, node: &'a Node) {
        self.push(node.key, seed(""));
        let Origin::Source(file, def) = &node.origin else { return };
        let facts = &file.facts;
        let is_inside = |inner: &DefId| {
            std::iter::successors(Some(*inner), |def| (def.0 > 0).then(|| facts.def(*def).parent))
                .any(|outer| outer == *def)
        };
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
            if matches!(facts.def(inner).kind, NodeKind::Table | NodeKind::View | NodeKind::Column) {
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
            let known = self
                .view
                .graph
                .nodes()
                .filter(|node| matches!(node.origin, Origin::Library) && node.kind != NodeKind::ExternalLibrary);
            let mut near: Vec<&str> = known.map(|node| &*node.id).filter(|id| !id.contains(ANY)).collect();
            near.sort_by_cached_key(|id| (strsim::osa_distance(id, &datum.to_string()), *id));
            let hint = if near.is_empty() {
                "the source names no tables".to_owned()
            } else {
                format!("near matches: {}", near[..near.len().min(6)].join(", "))
            };
            return Err(Status::not_found(format!("there is no {datum}; {hint}")));
        }
        Ok(())
    }

    /// A column is also used by `SELECT *`, by the table's models, and by joins that do not say whose column they mean.
    pub fn seed_datum(&mut self, datum: &Datum, step: Step<'a>) {
        let (view, key, table) = (self.view, node_of(datum), node_of(&Datum::table(&datum.table)));
        if view.graph.node(key).is_none() && step.standing == Standing::Seed {
            self.absent_seeds.push(Symbol { via: step.verb.to_owned(), ..symbol(&Node::shared(&datum.to_string())) });
        }
        let next = |verb| Step {
            depth: step.depth.saturating_add(1),
            standing: Standing::Reached,
            verb,
            from: datum.to_string().into(),
        };
        self.push(key, step.clone());
        let Some(column) = &datum.column else { return };
        let uses_table = |node: NodeKey| view.sites(node, Side::Out).any(|site| site.other == table);
        let unqualified =
            view.sites(node_of(&Datum::column(ANY, column)), Side::In).filter(|site| uses_table(site.other));
        for site in view.sites(node_of(&Datum::column(&datum.table, ANY)), Side::In).chain(unqualified) {
            self.push(site.other, next(verb(site.kind).unwrap_or("uses")));
        }
        let mappers = |node: NodeKey| {
            view.sites(node, Side::In).filter(|site| site.kind == EdgeKind::MapsTo).map(|site| site.other)
        };
        let models = mappers(table).chain(mappers(table).flat_map(mappers));
        for model in models.filter(|node| view.graph.node(*node).is_some_and(|node| node.role() != Role::Resource)) {
            self.push(model, next("maps to"));
        }
    }

    pub fn seed_foreign_endpoint(&mut self, endpoint: &Symbol) {
        let step = Step {
            depth: endpoint.depth.saturating_add(1),
            standing: Standing::Reached,
            verb: "requests (inferred)",
            from: endpoint.id.clone().into(),
        };
        for request in self.index.overview().routes.requests_to(&endpoint.name) {
            self.requesters(request, step.clone());
        }
    }

    pub fn seed_confirmed(&mut self, site: &UnresolvedSite) {
        let verb = "calls (says the language server)";
        self.push(
            NodeKey::of(&site.id),
            Step { depth: 1, standing: Standing::Reached, verb, from: site.name.clone().into() },
        );
    }
}
