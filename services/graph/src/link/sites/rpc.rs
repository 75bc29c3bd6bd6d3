//! The claims of gRPC's servers and clients, and of the code that uses its messages.

use sightline_syntax::facts::{ContractKind, DefId, Expr, ExprId, Party, Role, Site, SiteKind, Traits};
use sightline_syntax::frameworks::parts;
use sightline_syntax::nature::is_rpc_stub;
use sightline_syntax::protobuf::{USES_RPC, output_key};

use super::Linker;
use crate::link::source_file::is_prelude;
use crate::link::terms::Remote;
use crate::link::value::*;

impl<'p> Linker<'p> {
    pub(super) fn rpc(&mut self) {
        let file = self.evaluator.manifest.read(self.here.file);
        if self.evaluator.manifest.offering(USES_RPC).is_empty() || is_rpc_stub(&file.path) || file.semantics.is_schema
        {
            return;
        }
        for class in self.facts.def_ids().filter(|def| self.facts.def(*def).role == Role::Class) {
            self.evaluator.refuel();
            let service = self.evaluator.service_of(self.here.def(class));
            service.into_iter().for_each(|service| self.server(service, self.here.def(class)));
        }
        for extension in &self.facts.extensions {
            self.evaluator.refuel();
            if let Some(service) = extension.base.and_then(|base| self.evaluator.service_served(self.here, base)) {
                let methods = self.evaluator.members_in(self.here.file, extension.scope);
                methods.into_iter().for_each(|method| self.serves(service, self.evaluator.name_of(method), method));
            }
        }
        for site in self.facts.sites.iter().filter(|site| !site.span.is_empty()) {
            self.evaluator.refuel();
            self.registration(site.expr);
            self.remote_use(site);
        }
    }

    fn server(&mut self, service: &str, class: DefRef) {
        let mut methods = self.evaluator.method_set(class);
        methods.retain(|it| !is_prelude(it.file) && !is_rpc_stub(self.evaluator.manifest.path_of(it.file)));
        methods.retain(|it| {
            !self.evaluator.def(*it).traits.contains(Traits::PRIVATE) && !self.evaluator.def(*it).parameters.is_empty()
        });
        // Where methods keep the capital of their RPC, the others are helpers.
        let is_capitalised = |method: &DefRef| self.evaluator.name_of(*method).starts_with(char::is_uppercase);
        if methods.iter().any(is_capitalised) {
            methods.retain(is_capitalised);
        }
        methods.into_iter().for_each(|method| self.serves(service, self.evaluator.name_of(method), method));
    }

    fn serves(&mut self, service: &str, method: &str, handler: DefRef) {
        if self.evaluator.may_serve(service, method) {
            let id = ContractKind::Rpc.id(&output_key(service, method));
            self.claim(handler, self.evaluator.def(handler).lines.0, Party::Provides, id);
        }
    }

    /// `RegisterCartServer(server, cart)`, and Node's `addService(Cart.service, { getCart })`.
    fn registration(&mut self, call: ExprId) -> Option<()> {
        let (facts, Expr::Call { callee, .. }) = (self.facts, self.facts.expr(call)) else { return None };
        let (name, _, [first, second]) = parts(facts, call)? else { return None };
        if name != "addService" {
            let service = self.evaluator.service_served(self.here, callee)?;
            for server in self.evaluator.evaluate_all(self.here, [first.value(), second.value()]) {
                if let Value::Instance(class, _) = server {
                    self.server(service, class);
                }
            }
            return Some(());
        }
        let service = match facts.expr(first.value()) {
            Expr::Member { of, name, .. } if facts.text(name) == "service" => facts.last_name(of)?,
            _ => facts.last_name(first.value())?.strip_suffix("Service")?,
        };
        let (context, entries) = match *self.values(second.value()).first()? {
            Value::Instance(class, _) => {
                self.server(service, class);
                return Some(());
            }
            Value::Collection(it)
                if let Expr::Mapping(entries) = self.evaluator.facts(it.context.file).expr(it.expr) =>
            {
                (it.context, entries)
            }
            _ => return None,
        };
        let facts = self.evaluator.facts(context.file);
        for [key, value] in facts.list(entries).as_chunks().0 {
            let unbound =
                parts(facts, value.value()).filter(|(name, ..)| *name == "bind").and_then(|(_, function, _)| function);
            let handlers = self.evaluator.evaluate(context, unbound.unwrap_or(value.value()));
            for (method, handler) in handlers.iter().filter_map(|it| facts.spelling(key.value()).zip(it.callable())) {
                self.serves(service, method, handler);
            }
        }
        Some(())
    }

    fn remote_use(&mut self, site: &Site) -> Option<()> {
        let mut named = self.facts.expr(site.expr);
        while let Expr::Call { callee: inner, .. } | Expr::Otherwise { first: inner, .. } = named {
            named = self.facts.expr(inner);
        }
        let (Expr::Member { of, name, .. } | Expr::Keyword { call: of, name }) = named else { return None };
        let owner = self.evaluator.remote(self.here, of)?;
        let member = self.evaluator.remote_member(owner, self.facts.text(name));
        let id = match owner {
            Remote::Client(_) if site.kind == SiteKind::Base || matches!(named, Expr::Keyword { .. }) => return None,
            Remote::Client(service) => ContractKind::Rpc.id(&output_key(service, &member)),
            Remote::Message(message) => ContractKind::Field.id(&output_key(message, &member)),
        };
        self.claim(self.holder(site.owner, site.span.start), site.line, Party::Consumes, id);
        Some(())
    }

    /// The variable in whose value the code of `owner` at `offset` stands, or else the owner.
    pub(super) fn holder(&self, owner: DefId, offset: u32) -> DefRef {
        self.here.def(self.facts.initialised_at(owner, offset).next().unwrap_or(owner))
    }
}
