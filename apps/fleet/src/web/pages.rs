//! The front end, as `web/` has built it. A release build embeds it, and a debug build reads it each time.

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};

#[derive(rust_embed::Embed)]
#[folder = "web/dist"]
#[allow_missing = true]
struct Files;

const INDEX: &str = "index.html";
const NOT_BUILT: &str = "This build has the API, at /api/openapi.json, and no pages. \
    `cargo xtask fleet --build` builds one that has both.\n";

pub async fn serve(uri: Uri) -> Response {
    let path = Some(uri.path().trim_start_matches('/'))
        .filter(|it| !it.is_empty())
        .unwrap_or(INDEX);
    // The names of these change with their content.
    let caching = if path.starts_with("assets/") {
        "max-age=31536000, immutable"
    } else {
        "no-cache"
    };
    match Files::get(path) {
        Some(file) => (
            [
                (CONTENT_TYPE, file.metadata.mimetype()),
                (CACHE_CONTROL, caching),
            ],
            file.data.clone(),
        )
            .into_response(),
        None if path == INDEX => (StatusCode::NOT_IMPLEMENTED, NOT_BUILT).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
