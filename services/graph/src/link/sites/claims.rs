//! Turns a file's terms into claims, and follows its calls into thin wrappers that have terms.

use sightline_syntax::facts::{
    ContractKind, EdgeKind, Expr, ExprId, HOLE, NodeKind, Party, Role, Site, SiteKind, States, Term, Text,
};
use sightline_syntax::frameworks::rows::{self, is_among};
use sightline_syntax::frameworks::{http_method, parts};

use super::{Linker, Origin};
use crate::contracts::{id_of, route_name};
use crate::link::calls::Passed;
use crate::link::lookup::Source;
use crate::link::source_file::is_prelude;
use crate::link::terms::{Claim, Place};
use crate::link::value::*;
use crate::model::NodeKey;

/// A longer function is no thin wrapper.
const WRAPPER_LINES: u32 = 80;
/// How many wrappers may lie between a path and the request that it goes into.
const WRAPPERS_DEEP: u32 = 3;

impl Linker<'_> {
    pub(super) fn claim(&mut self, from: DefRef, line: u32, party: Party, id: String) {
        self.links.claims.push(Claim::Party { from: self.node(from), line, party, id });
    }

    pub(super) fn term(&mut self, term: &Term) {
        let (here, line) = (self.here, term.line);
        match term.states {
            States::Route { router, prefix, path, method, name } => {
                self.route(term, router, [prefix, path], method, name)
            }
            States::Mount { parent, prefix, child, replaces } => {
                let endpoint =
                    (self.facts.def(term.owner).kind == NodeKind::ApiEndpoint).then(|| self.node(here.def(term.owner)));
                let (parents, prefixes) =
                    (self.evaluator.places(here, parent), self.evaluator.best_texts(here, prefix));
                for (child, stripped) in self.evaluator.mounted(here, child) {
                    let places = parents
                        .iter()
                        .flat_map(|parent| prefixes.iter().map(|prefix| parent.then(prefix).then(&stripped)));
                    self.links.claims.extend(places.map(|place| Claim::Mount { place, child, replaces, endpoint }));
                }
            }
            States::Guard { router, prefix, guard } => self.guard(router, prefix, guard, line),
            States::Table { class, name, naming } => self.model(class, name, naming),
            States::Query { model, writes, is_certain } => self.query(term, model, writes, is_certain),
            States::Column { .. } => {}
            states => {
                let names = self.names(here, states);
                self.state(self.holder(term.owner, term.at), line, states, here, names);
            }
        }
    }

    fn guard(&mut self, router: Option<ExprId>, prefix: ExprId, written: ExprId, line: u32) {
        let here = self.here;
        let named = if let Expr::Call { callee, .. } = self.facts.expr(written) { callee } else { written };
        let found = self.declarations(named).with(self.values(named));
        let guards: Vec<NodeKey> = (found.iter().filter_map(|it| self.evaluator.declaration(*it)))
            .filter(|def| !is_prelude(def.file) && self.evaluator.def(*def).role != Role::File)
            .map(|def| self.node(def))
            .collect();
        let unless: Vec<_> = self.evaluator.mounted(here, written).into_iter().map(|(router, _)| router).collect();
        let prefix = self.evaluator.best_texts(here, prefix).remove(0);
        let places = router.map(|router| self.evaluator.places(here, router));
        let known = |places: Vec<Place>| {
            places.into_iter().filter(|it| it.router.is_some()).map(|it| Some(it.then(&prefix))).collect()
        };
        for place in places.map_or(vec![None], known) {
            let claim =
                |guard: &NodeKey| Claim::Guard { place: place.clone(), guard: *guard, line, unless: unless.clone() };
            self.links.claims.extend(guards.iter().map(claim));
        }
    }

    fn route(&mut self, term: &Term, router: ExprId, parts: [ExprId; 2], method: Text, name: Text) {
        let mut places = self.evaluator.places(self.here, router);
        let keeps_slash =
            is_among(rows::KEEP_ROOT_SLASH, self.facts.detail(term.owner, "framework").unwrap_or_default());
        for part in parts {
            let texts = self.evaluator.best_texts(self.here, part);
            let texts = texts.iter().map(|text| if text == "/" && !keeps_slash { "" } else { text });
            places = texts.flat_map(|text| places.iter().map(move |place| place.then(text))).collect();
        }
        let (endpoint, [method, name]) =
            (self.node(self.here.def(term.owner)), [method, name].map(|it| self.facts.text(it)));
        let route =
            |place| Claim::Route { endpoint, line: term.line, method: method.to_owned(), place, name: name.to_owned() };
        self.links.claims.extend(places.into_iter().map(route));
    }

    /// What a request, a named contract or a view comes to.
    fn names(&mut self, context: Context, states: States) -> Vec<String> {
        match states {
            States::Named { kind: ContractKind::Event, name, .. } => {
                let class = |value| {
                    if let Value::Instance(class, _) | Value::Class(class) = value { Some(class) } else { None }
                };
                let classes = self
                    .evaluator
                    .evaluate(context, name)
                    .into_iter()
                    .filter_map(class)
                    .filter(|it| !is_prelude(it.file));
                classes.map(|class| self.evaluator.name_of(class).to_owned()).collect()
            }
            States::Named { name, .. } | States::View { name, .. } => self.evaluator.texts(context, name),
            States::Request { client, method, url } => {
                let methods = self.evaluator.texts(context, method);
                let methods: Vec<String> =
                    methods.iter().map(|it| http_method(it).unwrap_or("any").to_uppercase()).collect();
                let url = self.evaluator.without_optional_end(context, url);
                let (base, urls) =
                    (self.base_url(context, client).unwrap_or_default(), self.evaluator.texts(context, url));
                let whole = urls.iter().map(|url| {
                    if base.is_empty() || url.contains("://") { url.clone() } else { [&base, "/", url].concat() }
                });
                whole.flat_map(|url| methods.iter().map(move |method| format!("{method} {url}"))).collect()
            }
            _ => Vec::new(),
        }
    }

    /// What the client was made with, as by `axios.create({ baseURL })`.
    fn base_url(&mut self, context: Context, client: ExprId) -> Option<String> {
        let made = |source| if let Source::Written(context, expr) = source { Some((context, expr)) } else { None };
        let (context, base) =
            self.evaluator.sources(context, client).into_iter().filter_map(made).find_map(|(context, call)| {
                let facts = self.evaluator.facts(context.file);
                Some((context, facts.option(parts(facts, call)?.2, rows::BASE_URL_KEYS)?))
            })?;
        self.evaluator.texts(context, base).into_iter().next()
    }

    /// `written` is where the term is, which for a wrapper's is not where `from` is.
    fn state(&mut self, from: DefRef, line: u32, states: States, written: Context, names: Vec<String>) {
        for name in names {
            let (kind, party) = match states {
                States::Named { kind, party, .. } => (kind, party),
                States::View { key, .. } => {
                    let key = [self.evaluator.facts(written.file).text(key), name.trim_start_matches('/')].concat();
                    if let [Value::Resource(template)] = self.evaluator.provider(self.here.file, &key)[..] {
                        self.edge(Origin::new(from, line), EdgeKind::Renders, template);
                    }
                    continue;
                }
                _ => (ContractKind::Route, Party::Consumes),
            };
            let is_route = kind == ContractKind::Route && party != Party::Consumes;
            let id = if is_route { route_name(&name).map(|name| kind.id(&name)) } else { id_of(kind, &name) };
            id.into_iter().for_each(|id| self.claim(from, line, party, id));
        }
    }

    /// What follows from a call for contracts: a router is passed on, or a wrapper is told a name.
    pub(super) fn pass_terms(&mut self, site: &Site, target: Value, arguments: Arguments) {
        let Some(callee) =
            target.callable().filter(|it| !is_prelude(it.file) && !self.facts.list(arguments.list).is_empty())
        else {
            return;
        };
        let is_path = |text: &str| text.trim_start_matches(HOLE).starts_with('/');
        let has_path =
            self.facts.list(arguments.list).iter().any(|it| self.facts.spelling(it.value()).is_some_and(is_path));
        let has_terms = !self.evaluator.facts(callee.file).terms.is_empty();
        if !has_path && !has_terms && self.evaluator.router_parameters(callee).is_empty() {
            return;
        }
        let Some(frame) = self.evaluator.frame_for(target, Some(arguments)) else { return };
        for index in self.evaluator.router_parameters(frame.function) {
            let Passed::Given(given) = self.evaluator.argument_for(frame, arguments, index) else { continue };
            let child = self.evaluator.parameter_router(frame.function, index).router;
            let places = self.evaluator.places(self.here, given).into_iter().filter(|place| place.router.is_some());
            self.links.claims.extend(
                places.filter_map(|place| Some(Claim::Mount { place, child: child?, replaces: false, endpoint: None })),
            );
        }
        self.unwrap(
            self.holder(site.owner, site.span.start),
            site.line,
            frame,
            if has_path { WRAPPERS_DEEP } else { 0 },
        );
    }

    fn unwrap(&mut self, from: DefRef, line: u32, frame: Frame, deeper: u32) {
        let (facts, def) = (self.evaluator.facts(frame.function.file), self.evaluator.def(frame.function));
        if frame.arguments.is_none() || def.lines.1 - def.lines.0 > WRAPPER_LINES {
            return;
        }
        let inside = Context { file: frame.function.file, frame: self.evaluator.enter(frame) };
        for term in facts
            .terms_of(frame.function.def)
            .iter()
            .filter(|it| !matches!(it.states, States::Named { kind: ContractKind::Event, .. }))
        {
            self.evaluator.refuel();
            let (anyway, mut names) =
                (self.names(Context::of(inside.file), term.states), self.names(inside, term.states));
            // A caller that only fills in a route's parameter depends on the request through its call.
            let shape = |name: &String| {
                if let States::Request { .. } = term.states {
                    name.matches('/').count().to_string()
                } else {
                    name.clone()
                }
            };
            names.retain(|name| !anyway.iter().any(|known| shape(known) == shape(name)));
            self.state(from, line, term.states, inside, names);
        }
        for site in facts
            .sites_of(frame.function.def)
            .iter()
            .filter(|site| deeper > 0 && matches!(site.kind, SiteKind::Call { .. }))
        {
            let Expr::Call { callee, arguments } = facts.expr(site.expr) else { continue };
            let (given, arguments) = (facts.list(arguments), Arguments { caller: inside, list: arguments });
            self.evaluator.refuel();
            let mut is_passed_on =
                |expr| self.evaluator.texts(inside, expr) != self.evaluator.texts(Context::of(inside.file), expr);
            if given.iter().any(|it| is_passed_on(it.value())) {
                for target in self.evaluator.targets(callee, arguments) {
                    let inner =
                        self.evaluator.frame_for(target, Some(arguments)).filter(|it| !is_prelude(it.function.file));
                    inner.into_iter().for_each(|inner| self.unwrap(from, line, inner, deeper - 1));
                }
            }
        }
    }
}
