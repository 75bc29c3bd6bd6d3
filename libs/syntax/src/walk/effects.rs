//! Guesses each function's own side effects from its SQL, its HTTP requests and the names that it calls.

use crate::facts::{EdgeKind, Expr, Facts, Role, SideEffects, Site, SiteKind};

/// What a receiver's name ends with, what the method's name starts with, and what that does.
const RULES: [(&[&str], &[&str], SideEffects); 5] = [
    (STORES, &["find", "get", "query", "select", "fetch", "count", "exists", "first"], SideEffects::READS_DB),
    (STORES, &["save", "insert", "update", "upsert", "delete", "remove", "create", "persist"], SideEffects::WRITES_DB),
    (
        &["cache", "redis"],
        &["set", "put", "hset", "insert", "del", "remove", "evict", "expire", "clear"],
        SideEffects::MUTATES_CACHE,
    ),
    (&["producer", "kafkatemplate", "queue", "channel", "bus"], &["send", "produce"], SideEffects::EMITS_EVENT),
    (
        &["axios", "http", "httpclient", "resttemplate"],
        &["get", "post", "put", "patch", "delete", "send", "do"],
        SideEffects::CALLS_EXTERNAL,
    ),
];
const STORES: &[&str] = &["db", "database", "repo", "repository", "dao", "dbcontext", "entitymanager"];
const EMITTERS: [&str; 5] = ["emit", "publish", "publishasync", "publishevent", "dispatchevent"];

fn of_call(facts: &Facts, callee: Expr) -> Option<SideEffects> {
    let Expr::Member { of, name, .. } = callee else {
        return matches!(callee, Expr::Name { name, .. } if facts.text(name) == "fetch")
            .then_some(SideEffects::CALLS_EXTERNAL);
    };
    let method = facts.text(name);
    if EMITTERS.iter().any(|known| method.eq_ignore_ascii_case(known)) {
        return Some(SideEffects::EMITS_EVENT);
    }
    let (Expr::Name { name: receiver, .. } | Expr::Member { name: receiver, .. }) = facts.expr(of) else { return None };
    let receiver = facts.text(receiver).as_bytes();
    let ends =
        |word: &&str| receiver[receiver.len().saturating_sub(word.len())..].eq_ignore_ascii_case(word.as_bytes());
    let starts = |word: &&str| method.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    RULES
        .iter()
        .find(|(receivers, methods, _)| receivers.iter().any(ends) && methods.iter().any(starts))
        .map(|rule| rule.2)
}

fn of_site(facts: &Facts, site: &Site) -> Option<SideEffects> {
    match (site.kind, facts.expr(site.expr)) {
        (SiteKind::To(EdgeKind::Requests), _) => Some(SideEffects::CALLS_EXTERNAL),
        (SiteKind::To(EdgeKind::Reads), Expr::Provider(_)) => Some(SideEffects::READS_DB),
        (SiteKind::To(EdgeKind::Writes), Expr::Provider(_)) => Some(SideEffects::WRITES_DB),
        (SiteKind::Call { .. }, Expr::Call { callee, .. }) => of_call(facts, facts.expr(callee)),
        _ => None,
    }
}

pub fn add(facts: &mut Facts) {
    let in_functions = facts.sites.iter().filter(|site| facts.def(site.owner).role == Role::Function);
    let found: Vec<_> = in_functions.filter_map(|site| Some((site.owner, of_site(facts, site)?))).collect();
    found.into_iter().for_each(|(owner, effect)| facts.defs[owner.0 as usize].side_effects.insert(effect));
}
