//! The clients, servers and messages of gRPC. They are told by the names that generators give them, so that it makes no
//! difference whether the generated code is in the source.

use sightline_syntax::facts::{Expr, ExprId, Space, pascal_case};
use sightline_syntax::frameworks::rows::{self, is_among};
use sightline_syntax::nature::is_rpc_stub;
use sightline_syntax::protobuf::{input_key, output_key, type_key};

use crate::link::evaluate::Evaluator;
use crate::link::lookup::Source;
use crate::link::source_file::is_prelude;
use crate::link::value::*;

#[derive(Clone, Copy)]
pub enum Remote<'p> {
    /// Of this service.
    Client(&'p str),
    Message(&'p str),
}

/// What `name` is without one of `starts`, if it has any, and without one of `ends`.
fn between<'a>(name: &'a str, starts: &str, ends: &str) -> Option<&'a str> {
    let name = starts.split(' ').find_map(|start| name.strip_prefix(start)).unwrap_or(name);
    ends.split(' ').find_map(|end| name.strip_suffix(end)).filter(|rest| !rest.is_empty())
}

impl<'p> Evaluator<'p> {
    /// The type that a `.proto` file of the source gives under `key`, for a member of `holder`.
    fn declared_type(&self, holder: &str, key: &str) -> Option<&'p str> {
        self.manifest.offering(&type_key(holder)).iter().find_map(|file| self.facts(*file).setting(key))
    }

    fn is_declared(&self, name: &str) -> bool {
        !self.manifest.offering(&type_key(name)).is_empty()
    }

    /// Whether `named` is a generator's name for something to do with the service or message `subject`.
    fn is_generated(&mut self, context: Context, named: ExprId, subject: &str) -> bool {
        let facts = self.facts(context.file);
        let found = self.look_up(context, named, Space::Value).with(self.look_up(context, named, Space::Type));
        if let Some(home) = found.iter().filter_map(|it| self.home(*it)).find(|home| !is_prelude(*home)) {
            let is_import = found.iter().any(|it| matches!(it, Value::Variable(_)) && self.declaration(*it).is_none());
            return is_rpc_stub(self.manifest.path_of(home)) || is_import && self.is_declared(subject);
        }
        let qualifier = match facts.expr(named) {
            Expr::Member { of, .. } => facts.last_name(of).unwrap_or_default().to_lowercase(),
            Expr::Name { name, .. } => facts
                .imports()
                .find(|(own, _)| *own == facts.text(name))
                .map_or("", |(_, (module, _))| module)
                .to_lowercase(),
            _ => String::new(),
        };
        self.is_declared(subject) || rows::RPC_MODULES.split(' ').any(|end| qualifier.ends_with(end))
    }

    /// The service of which `named` is the base class, or the function that registers a server.
    pub fn service_served(&mut self, context: Context, mut named: ExprId) -> Option<&'p str> {
        let facts = self.facts(context.file);
        if let Expr::InstanceOf(of) | Expr::Applied { of, .. } = facts.expr(named) {
            named = of;
        }
        let name = facts.last_name(named)?.rsplit('.').next()?;
        let bare = Some(name).filter(|name| self.is_declared(name));
        bare.or(between(name, rows::SERVER_STARTS, rows::SERVER_ENDS))
            .filter(|service| self.is_generated(context, named, service))
    }

    /// The service that the class, or an ancestor of it, is a server of.
    pub fn service_of(&mut self, class: DefRef) -> Option<&'p str> {
        let ancestry = self.ancestry(class);
        let bases: Vec<_> = ancestry
            .classes
            .iter()
            .flat_map(|class| self.def(*class).bases.iter().map(|base| (class.file, *base)))
            .collect();
        bases.into_iter().find_map(|(file, base)| self.service_served(Context::of(file), base))
    }

    /// False if the service's `.proto` file is in the source and has no such method.
    pub fn may_serve(&self, service: &str, method: &str) -> bool {
        self.declared_type(service, &output_key(service, method)).is_some()
            || !self.is_declared(service) && !is_among(rows::HEALTH_METHODS, method)
    }

    /// The field or method of `owner` that its generated member `name` is for.
    pub fn remote_member(&self, owner: Remote<'_>, name: &str) -> String {
        let (Remote::Client(holder) | Remote::Message(holder)) = owner;
        let name = pascal_case(name);
        let bare = rows::ACCESSOR_STARTS
            .split(' ')
            .find_map(|start| name.strip_prefix(start))
            .filter(|rest| rest.starts_with(char::is_uppercase));
        let bare = bare.filter(|_| matches!(owner, Remote::Message(_))).unwrap_or(&name);
        let usual = if let Remote::Client(_) = owner { bare.strip_suffix("Async").unwrap_or(bare) } else { bare };
        let mut spellings = [&name, usual].into_iter().chain(between(bare, "", rows::ACCESSOR_ENDS));
        spellings.find(|it| self.declared_type(holder, &output_key(holder, it)).is_some()).unwrap_or(usual).to_owned()
    }

    pub fn remote(&mut self, context: Context, id: ExprId) -> Option<Remote<'p>> {
        self.within_limits(|this| this.remote_once(context, id)).flatten()
    }

    fn remote_once(&mut self, context: Context, id: ExprId) -> Option<Remote<'p>> {
        use Expr::*;

        let facts = self.facts(context.file);
        let written = |expr| Source::Written(context, expr);
        let sources = match facts.expr(id) {
            InstanceOf(of)
            | Unwrapped(of)
            | Element(of)
            | Entered(of)
            | Many(of)
            | Index { of, .. }
            | Slice { of, .. } => vec![written(of)],
            Applied { of, arguments } => {
                [of].into_iter().chain(facts.list(arguments).iter().map(|it| it.value())).map(written).collect()
            }
            Union(all) => facts.list(all).iter().map(|it| written(it.value())).collect(),
            Otherwise { first, second } => vec![written(first), written(second)],
            Call { callee, .. } => [written(callee)].into_iter().chain(self.returned_from(context, id)).collect(),
            Name { .. } | Member { .. } | Import { .. } => match self.named_remote(context, id) {
                Some(remote) => return Some(remote),
                None => self.sources(context, id),
            },
            _ => Vec::new(),
        };
        sources.into_iter().find_map(|source| match source {
            Source::Written(context, expr) => self.remote(context, expr),
            Source::Parameter(function, index) => self.remote_parameter(function, index),
            Source::Value(_) => None,
        })
    }

    fn named_remote(&mut self, context: Context, named: ExprId) -> Option<Remote<'p>> {
        let facts = self.facts(context.file);
        let name = facts.last_name(named)?.rsplit('.').next()?;
        if let Some(service) =
            between(name, "New", rows::CLIENT_ENDS).filter(|service| self.is_generated(context, named, service))
        {
            return Some(Remote::Client(service));
        }
        if let Expr::Member { of, .. } = facts.expr(named)
            && let Some(owner @ (Remote::Client(holder) | Remote::Message(holder))) = self.remote(context, of)
            && !self.is_declared(name)
        {
            let is_fluent = rows::FLUENT_STARTS.split(' ').any(|start| name.starts_with(start));
            return match self.declared_type(holder, &output_key(holder, &self.remote_member(owner, name))) {
                Some(message) if !is_fluent || matches!(owner, Remote::Client(_)) => {
                    Some(Remote::Message(message)).filter(|_| !message.is_empty())
                }
                _ => is_fluent.then_some(owner),
            };
        }
        if !name.starts_with(char::is_uppercase) || !self.is_generated(context, named, name) {
            return None;
        }
        let methods = [name, "."].concat();
        let is_service =
            |file: &_| self.facts(*file).settings().any(|(key, _)| key.starts_with(&methods) && key.ends_with("()"));
        Some(if self.manifest.offering(&type_key(name)).iter().any(is_service) {
            Remote::Client(name)
        } else {
            Remote::Message(name)
        })
    }

    /// With no declared type, a server's method takes what its RPC does.
    fn remote_parameter(&mut self, function: DefRef, index: usize) -> Option<Remote<'p>> {
        let def = self.def(function);
        if let Some(declared) = def.parameters[index].declared {
            return self.remote(Context::of(function.file), declared);
        }
        let service = self.service_of(DefRef { def: def.parent, ..function }).filter(|_| index == 0)?;
        self.declared_type(service, &input_key(service, self.name_of(function))).map(Remote::Message)
    }
}
