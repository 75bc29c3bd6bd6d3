//! Contracts that a row names: topics, tasks, events, environment variables, routes by name and views.

use super::annotation::Annotation;
use super::call::{Call, may_be_text, parts};
use super::rows::{self, Stated, is_among};
use crate::facts::{Builder, ContractKind, DefId, Expr, ExprId, Facts, Party, Role, States};

pub fn from_call(builder: &mut Builder, call: &Call) {
    for row in rows::CALLS.iter().filter(|row| is_among(row.names, &call.name)) {
        let facts = builder.facts();
        let positional = || match row.position {
            rows::BY_KEY => None,
            rows::OF_RECEIVER => call.receiver,
            position => call.positional(position),
        };
        let may_be_name = |it: &ExprId| matches!(row.states, Stated::ByType(_)) || may_be_text(facts, *it);
        let given = facts.option(&call.arguments, row.keys).or_else(positional);
        if let Some(name) = given.filter(|it| may_be_name(it) && (row.on.is_empty() || call.is_on(facts, row.on))) {
            state(builder, call.site.owner, call.site.line, row.states, name);
        }
    }
}

fn state(builder: &mut Builder, owner: DefId, line: u32, stated: Stated, name: ExprId) {
    match stated {
        Stated::Party(kind, party) => builder.state(owner, line, States::Named { kind, party, name }),
        Stated::View(key) => builder.renders(owner, line, key, name),
        Stated::ByType(party) => builder.state(owner, line, States::Named { kind: ContractKind::Event, party, name }),
    }
}

pub fn from_annotations(builder: &mut Builder, annotations: &[Annotation]) {
    for annotation in annotations {
        for (_, keys, stated) in rows::ANNOTATIONS.iter().filter(|(names, ..)| is_among(names, annotation.name())) {
            let names = match stated {
                Stated::ByType(_) => builder
                    .facts()
                    .def(annotation.def)
                    .parameters
                    .first()
                    .and_then(|it| it.declared)
                    .into_iter()
                    .collect(),
                _ => annotation.values(builder, keys),
            };
            names.into_iter().for_each(|name| state(builder, annotation.def, annotation.line, *stated, name));
        }
        // Spring's `@Value("${NAME:default}")`, and a Go field's tag `env:"NAME"`.
        let spring = annotation.text.strip_prefix("Value(\"${").map(|rest| rest.split([':', '}']));
        let tagged = ["env:\"", "envconfig:\""]
            .iter()
            .find_map(|key| annotation.text.split_once(key))
            .map(|(_, rest)| rest.split(['"', ',']));
        if let Some(name) = spring.or(tagged).and_then(|mut parts| parts.next()) {
            let (owner, name) = (annotation.member(builder.facts()), name.replace(['.', '-'], "_").to_uppercase());
            builder.party(owner, annotation.line, ContractKind::Env, Party::Consumes, &name);
        }
    }
    for class in builder.facts().def_ids() {
        for (party, message) in handled(builder.facts(), class) {
            let facts = builder.facts();
            let method = facts
                .def_ids()
                .skip(class.0 as usize)
                .find(|it| facts.def(*it).parent == class && is_among("Handle onApplicationEvent", facts.name(*it)));
            let owner = method.unwrap_or(class);
            state(builder, owner, facts.def(owner).lines.0, Stated::ByType(party), message);
        }
    }
}

/// The messages that a class handles by the interfaces that it implements.
fn handled(facts: &Facts, class: DefId) -> Vec<(Party, ExprId)> {
    let bases = facts.def(class).bases.iter().filter(|_| facts.def(class).role == Role::Class).filter_map(|base| {
        let Expr::Applied { of, arguments } = facts.expr(*base) else { return None };
        let (_, party) = rows::HANDLERS.iter().find(|(name, _)| facts.last_name(of) == Some(name))?;
        Some((*party, facts.list(arguments).first()?.value()))
    });
    bases.collect()
}

/// `process.env.NAME`, `import.meta.env.NAME` and `os.environ["NAME"]`.
pub fn from_environment(builder: &mut Builder) {
    let facts = builder.facts();
    if builder.known_text("env").or(builder.known_text("environ")).is_none() {
        return;
    }
    let is_environment = |expr: ExprId| match facts.expr(expr) {
        Expr::Member { of, name, .. } if facts.text(name) == "env" => {
            facts.last_name(of).is_none_or(|it| it == "process")
                && parts(facts, of).is_none()
                && !matches!(facts.expr(of), Expr::This(_))
        }
        _ => facts.last_name(expr) == Some("environ"),
    };
    let read = facts.sites.iter().filter(|site| !site.span.is_empty()).filter_map(|site| match facts.expr(site.expr) {
        Expr::Member { of, name, .. } if is_environment(of) && facts.last_name(of) == Some("env") => {
            Some((*site, Err(name)))
        }
        _ => Some((*site, Ok(is_environment(site.expr).then(|| facts.key_in(site.expr))??))),
    });
    for (site, name) in read.collect::<Vec<_>>() {
        builder.at = site.span.start;
        let name = name.unwrap_or_else(|text| builder.expr(Expr::Str(text)));
        state(builder, site.owner, site.line, Stated::Party(ContractKind::Env, Party::Consumes), name);
    }
}
