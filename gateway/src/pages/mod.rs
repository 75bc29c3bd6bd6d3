//! The web pages. Each is drawn on the server from the RPCs that the tools use, with the visitor's own scopes.

mod assets;
mod candidates;
mod fields;
mod file;
mod guard;
mod health;
mod impact;
mod knowledge;
mod link;
mod note;
mod overview;
mod registry;
mod search;
mod session;
mod sources;
mod submission;
mod symbol;
mod tokens;
mod view;
mod visit;

use axum::Router;
use axum::middleware::from_fn;
use axum::response::Redirect;
use axum::routing::{get, post};
pub use link::OneTimeLink;
use sightline_proto::Status;

use crate::Gateway;

type Result<T = maud::Markup, E = Status> = std::result::Result<T, E>;

pub fn routes() -> Router<Gateway> {
    Router::new()
        // These need no session.
        .route("/", get(async || Redirect::to("/ui")))
        .route("/ui/", get(async || Redirect::to("/ui")))
        .route("/ui/assets/{name}", get(assets::serve))
        .route("/ui/login", get(session::form).post(session::log_in))
        .route("/ui/link", get(session::follow_link))
        .route("/ui/logout", post(session::log_out))
        // These do.
        .route("/ui", get(overview::show))
        .route("/ui/sources", get(sources::show).post(sources::change))
        .route("/ui/search", get(search::show))
        .route("/ui/symbol", get(symbol::show))
        .route("/ui/file", get(file::show))
        .route("/ui/impact", get(impact::show).post(impact::of_diff))
        .route("/ui/knowledge", get(knowledge::map::show))
        .route("/ui/knowledge/review", get(knowledge::review::show).post(knowledge::review::decide))
        .route("/ui/knowledge/history", get(knowledge::history::show).post(knowledge::history::revoke))
        .route("/ui/registry", get(registry::show).post(registry::change))
        .route("/ui/tokens", get(tokens::show).post(tokens::change))
        .route("/ui/{*unknown}", get(visit::not_found))
        .route_layer(from_fn(guard::protect))
}
