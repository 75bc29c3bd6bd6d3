//! `lineai-method-impact`: finds the method meant, and fetches its graph.

use sightline_proto::Status;
use sightline_proto::lineai::{MethodImpactRequest, Report};

use super::{Session, require};
use crate::backend::Search;
use crate::failure::Failure;
use crate::model::Node;
use crate::report::{self, MethodFindings};

pub fn checked(mut request: MethodImpactRequest) -> Result<MethodImpactRequest, Status> {
    require("method", &request.method)?;
    request.class = request.class.trim().to_owned();
    Ok(request)
}

pub async fn run(session: Session, request: MethodImpactRequest) -> Result<Report, Failure> {
    let search = Search::Method(request.method.clone());
    let hits = session.search(&search).await?;
    let class = request.class.rsplit('.').next().unwrap_or_default();
    let mut matches: Vec<(&Node, Fit)> = hits
        .iter()
        .filter(|hit| request.node_id.is_empty() || request.node_id == impact_id(hit))
        .filter_map(|hit| Some((hit, fit(hit, &request.class, class)?)))
        .collect();
    matches.sort_by_key(|(hit, fit)| (hit.unresolved.is_some(), *fit, hit.name != request.method));
    let Some(&(hit, fit)) = matches.first() else {
        return report::no_match(&search, &session.view, &hits, &request.cursor);
    };
    let parts = ["method", class, &request.method];
    let label: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    let findings = MethodFindings {
        method: &request.method,
        class,
        class_is_exact: fit != Fit::Partial,
        view: &session.view,
        hit,
        id: impact_id(hit),
        others: matches[1..].iter().map(|(other, _)| (impact_id(other), *other)).collect(),
        impact: &*session.impact(impact_id(hit), &label.join("_")).await?,
    };
    findings.report(&request.cursor)
}

fn impact_id(hit: &Node) -> &str {
    hit.inner_id.as_deref().unwrap_or(&hit.id)
}

/// How well a hit's identity names the class asked for, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Qualified,
    Exact,
    OtherCase,
    Partial,
}

fn fit(hit: &Node, qualified: &str, class: &str) -> Option<Fit> {
    // The parameters are left out: a method that takes a `Cart` is no member of `Cart`.
    let path = hit.identity.split('(').next().unwrap_or_default().replace(['|', '$', '+'], ".");
    let holder = path.rsplit_once('.').map_or("", |(holder, _)| holder);
    let name = holder.rsplit('.').next().unwrap_or_default().split(['<', '`']).next().unwrap_or_default();
    if class.is_empty() || format!(".{holder}").ends_with(&format!(".{qualified}")) {
        Some(Fit::Qualified)
    } else if name == class {
        Some(Fit::Exact)
    } else if name.eq_ignore_ascii_case(class) {
        Some(Fit::OtherCase)
    } else {
        hit.identity.to_lowercase().contains(&class.to_lowercase()).then_some(Fit::Partial)
    }
}
