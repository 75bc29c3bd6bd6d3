//! The style sheet, script and icon, which are part of the binary.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};

/// Name, media type and text.
const ASSETS: [(&str, &str, &str); 3] = [
    ("style.css", "text/css; charset=utf-8", include_str!("assets/style.css")),
    ("script.js", "text/javascript; charset=utf-8", include_str!("assets/script.js")),
    ("icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

/// It changes with the assets, so browsers may keep them.
pub fn url(name: &str) -> String {
    static VERSION: LazyLock<String> =
        LazyLock::new(|| blake3::hash(ASSETS.map(|(_, _, text)| text).concat().as_bytes()).to_string());
    format!("/ui/assets/{name}?v={:.8}", *VERSION)
}

pub async fn serve(Path(name): Path<String>) -> Response {
    match ASSETS.into_iter().find(|(known, ..)| *known == name) {
        Some((_, kind, text)) => ([(CONTENT_TYPE, kind), (CACHE_CONTROL, "max-age=86400")], text).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
