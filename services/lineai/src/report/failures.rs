//! The pages of calls that gave no report.

use serde_json::{Value, json};
use sightline_proto::lineai::Report;

use super::{Document, clip, code, hit_row, view_line};
use crate::backend::{Search, View};
use crate::failure::{Failure, Kind, Step};
use crate::model::Node;

pub fn failure(subject: &str, failure: &Failure) -> Report {
    let message = clip(&failure.message, 600).replace(char::is_control, " ");
    let mut lines = vec![format!("# {}: {}\n\n## Error\n\n- **Cause**: {message}", heading(failure), code(subject))];
    lines.push(format!("- **Kind**: `{}`", failure.kind.code()));
    lines.extend(failure.route.iter().map(|route| format!("- **Request**: {}", code(route))));
    lines.extend(failure.status.map(|status| format!("- **HTTP status**: {status}")));
    if let Some(excerpt) = &failure.excerpt {
        lines.push(format!("\nThe host said:\n\n    {}", excerpt.replace(char::is_control, " ")));
    }
    lines.push(format!("\n## What to do\n\n{} The impact of the change is unknown.", advice(failure.kind)));
    Report { markdown: lines.join("\n"), json: failure_data(failure).to_string(), is_error: true }
}

pub(super) fn failure_data(failure: &Failure) -> Value {
    json!({
        "error": failure.message, "code": failure.kind.code(), "status": failure.status, "route": failure.route,
        "host_said": failure.excerpt,
    })
}

fn heading(failure: &Failure) -> String {
    let heading = match (failure.kind, failure.step) {
        (Kind::Configuration, _) => "Lineai configuration error",
        (Kind::Network, _) => "Lineai host unreachable",
        (Kind::Credentials, _) => "Authentication failed",
        (Kind::Permission, _) => "Permission denied",
        (Kind::WorkspaceNotFound, _) => "Workspace / materialized view not found",
        (Kind::NoDefaultView, _) => "No default materialized view",
        (Kind::GraphNotDeployed, _) => "Graph API not available",
        (Kind::StaleCursor, _) => "Cursor not valid",
        (_, Step::Search(noun)) => return format!("Unable to Analyze {noun}"),
        (Kind::Timeout, Step::Graph) => "Graph request timed out",
        (Kind::GatewayTimeout, Step::Graph) => "Graph gateway timeout",
        (Kind::InvalidResponse, Step::Graph) => "Invalid JSON from graph API",
        (_, Step::Graph) => "Graph API error",
        (Kind::Timeout, _) => "Request timed out",
        (Kind::GatewayTimeout, _) => "Gateway timeout",
        (Kind::InvalidResponse, _) => "Unexpected server response",
        (Kind::Host | Kind::RateLimited | Kind::NotFound, _) => "Lineai API error",
    };
    heading.to_owned()
}

fn advice(kind: Kind) -> &'static str {
    match kind {
        Kind::Configuration => {
            "Set LINEAI_SERVER_HOST, LINEAI_USERNAME and LINEAI_PASSWORD and restart, or give the workspace its own \
             host with `PUT /workspaces/<workspace>/lineai`."
        }
        Kind::Network => "Check the host's URL, the network and any proxy variables.",
        Kind::Credentials => "Check the user name and password (LINEAI_USERNAME, LINEAI_PASSWORD).",
        Kind::Permission => "Ask the host's administrator to give this user access.",
        Kind::WorkspaceNotFound => "Check `workspace` or LINEAI_WORKSPACE_NAME, and that its view has been built.",
        Kind::NoDefaultView => "Pass `workspace` or `materialized_view_id`, or set LINEAI_WORKSPACE_NAME.",
        Kind::InvalidResponse => "Check that the URL leads to a Lineai API, and not to a sign-in page.",
        Kind::Timeout => "Try again, or raise LINEAI_REQUEST_TIMEOUT or LINEAI_CONNECT_TIMEOUT.",
        Kind::GatewayTimeout | Kind::RateLimited => "Try again later, or with a narrower request.",
        Kind::Host => "Check the host's URL. If it is right, show this page to the host's administrator.",
        Kind::NotFound => "Check the node ids and the view; `lineai-graph-search` finds ids.",
        Kind::GraphNotDeployed => "Use `lineai-method-impact` and `lineai-database-impact`, which every host serves.",
        Kind::StaleCursor => "Repeat the call without `cursor`.",
    }
}

/// `candidates` are hits that the caller's class or node id ruled out.
pub fn no_match(search: &Search, view: &View, candidates: &[Node], cursor: &str) -> Result<Report, Failure> {
    let (noun, name) = (search.noun().to_lowercase(), code(search.name()));
    let title = match search {
        Search::Method(_) => format!("Unable to Analyze Method: {name}"),
        Search::Column { table, .. } => format!("No columns found matching {name} in {}", code(table)),
        _ => format!("No {noun}s found matching {name}"),
    };
    let message = match candidates.len() {
        0 => format!("no {noun} in this view is named {name}"),
        count => format!("{count} matches for {name} were found, but none has the class or node id given"),
    };
    let facts = json!({ "error": message, "code": "no_match", "view_id": view.id, "view_verified": view.verified });
    let mut document = Document::new(title, facts);
    document.heading(2, "Result");
    document.text(format!("- **Cause**: {message}\n{}", view_line(view)));
    document.text("Check the spelling and the view, and that the code has been scanned. The impact is unknown.");
    let mut candidates: Vec<&Node> = candidates.iter().collect();
    candidates.sort_by_key(|hit| (&hit.identity, &hit.id));
    if !candidates.is_empty() {
        document.heading(2, "Candidate identities");
    }
    let is_method = matches!(search, Search::Method(_));
    let row = |hit: &Node| hit_row(hit.inner_id.as_ref().filter(|_| is_method).unwrap_or(&hit.id), hit);
    document.bullets("/candidates", candidates.into_iter().map(row));
    Ok(Report { is_error: true, ..document.page(cursor)? })
}
