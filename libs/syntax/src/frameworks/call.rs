//! A call as the frameworks' rules see it.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::rows;
use crate::facts::{Argument, Expr, ExprId, Facts, Site, SiteKind};

/// How far a chain of variables and calls is followed back.
const MAX_CHAIN: usize = 200;

pub struct Call {
    pub site: Site,
    /// The callee's last name.
    pub name: String,
    pub receiver: Option<ExprId>,
    pub arguments: Vec<Argument>,
}

impl Call {
    pub fn new(facts: &Facts, site: Site) -> Option<Call> {
        let (name, receiver, arguments) = parts(facts, site.expr)?;
        Some(Call { site, name: name.to_owned(), receiver, arguments: arguments.to_vec() })
    }

    pub fn positional(&self, index: usize) -> Option<ExprId> {
        let mut given = self.arguments.iter().filter(|it| matches!(it, Argument::Positional(_))).map(|it| it.value());
        if index == usize::MAX { given.next_back() } else { given.nth(index) }
    }

    /// Whether one of the last names before the callee's has one of `words` in it.
    pub fn is_on(&self, facts: &Facts, words: &str) -> bool {
        let has_word = |link| {
            facts
                .last_name(link)
                .map(str::to_lowercase)
                .is_some_and(|name| words.split(' ').any(|word| name.contains(word)))
        };
        self.receiver.is_some_and(|receiver| chain(facts, receiver).take(3).any(has_word))
    }
}

/// The calls that some rule may apply to.
pub fn all(facts: &Facts) -> Vec<Call> {
    static NAMES: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
        let lists = rows::CALLS.iter().map(|row| row.names).chain(rows::MOUNTS.iter().map(|(names, ..)| *names));
        let own =
            [rows::GUARDS, super::routes::NAMES, super::requests::NAMES, super::entities::NAMES, super::PRISMA_QUERIES];
        lists.chain(own).flat_map(|names| names.split(' ')).collect()
    });
    let may_apply = |site: &&Site| {
        parts(facts, site.expr).is_some_and(|(name, _, arguments)| {
            NAMES.contains(name) || http_method(name).is_some() || facts.option(arguments, "method").is_some()
        })
    };
    let calls = facts.sites.iter().filter(|site| matches!(site.kind, SiteKind::Call { .. })).filter(may_apply);
    calls.filter_map(|site| Call::new(facts, *site)).collect()
}

/// The callee's last name, what stands before it, and the arguments.
pub fn parts(facts: &Facts, expr: ExprId) -> Option<(&str, Option<ExprId>, &[Argument])> {
    let Expr::Call { mut callee, arguments } = facts.expr(expr) else { return None };
    if let Expr::Otherwise { second, .. } = facts.expr(callee) {
        callee = second;
    }
    let receiver = if let Expr::Member { of, .. } = facts.expr(callee) { Some(of) } else { None };
    Some((facts.last_name(callee)?, receiver, facts.list(arguments)))
}

/// `expr`, then what it is a member or a call of, through the variables that hold each.
pub fn chain(facts: &Facts, expr: ExprId) -> impl Iterator<Item = ExprId> {
    let before = |expr: &ExprId| match facts.expr(*expr) {
        Expr::Call { callee: inner, .. } | Expr::Member { of: inner, .. } => Some(inner),
        Expr::Union(branches) => facts.list(branches).last().map(|last| last.value()),
        Expr::Name { scope, name, at, .. } => facts.assigned_before(scope, name, at),
        _ => None,
    };
    std::iter::successors(Some(expr), before).take(MAX_CHAIN)
}

pub fn http_method(name: &str) -> Option<&'static str> {
    let name = name.strip_prefix("Map").unwrap_or(name);
    rows::METHODS.into_iter().find(|method| {
        name.split_at_checked(method.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(method)
                && (matches!(rest, "" | "Async") || rows::is_among(rows::REQUEST_ENDS, rest))
        })
    })
}

/// Whether `expr` could evaluate to text.
pub fn may_be_text(facts: &Facts, expr: ExprId) -> bool {
    use Expr::*;
    matches!(
        facts.expr(expr),
        Str(_) | Format { .. } | Sum { .. } | Name { .. } | Member { .. } | Call { .. } | Union(_) | Sequence(_)
    )
}
