//! The web pages, which are in the binary.

use axum::Router;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use include_dir::{Dir, include_dir};

static PAGES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/pages");

/// `home` is the file at `/`.
pub(super) fn routes<S: Clone + Send + Sync + 'static>(home: &'static str) -> Router<S> {
    Router::new()
        .route("/", get(async move || file(home)))
        .route(
            "/pages/{name}",
            get(async |Path(name): Path<String>| file(&name)),
        )
}

pub(super) fn file(name: &str) -> Result<impl IntoResponse + use<>, StatusCode> {
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => return Err(StatusCode::NOT_FOUND),
    };
    let file = PAGES.get_file(name).ok_or(StatusCode::NOT_FOUND)?;
    Ok(([(CONTENT_TYPE, content_type)], file.contents()))
}
