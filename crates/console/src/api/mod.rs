//! The routes, and the document that describes them.

#[cfg(feature = "cluster")]
pub(crate) mod cluster;
mod guard;
mod pages;
mod prometheus;
mod queries;
mod refusal;
mod site;
mod storm;
mod topology;

use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use guard::Guard;
use rainband_core::Control;
use refusal::Refused;
pub(crate) use site::Site;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Info, OpenApi};
use utoipa_axum::router::OpenApiRouter;

use crate::monitor::{Board, Snapshot};

/// What a route has to answer from.
#[derive(Clone)]
struct Run {
    control: Control,
    board: Arc<Board>,
}

type Routes = OpenApiRouter<Run>;

pub(crate) fn site(control: Control, board: Arc<Board>, token: Option<String>) -> Site {
    Site::new(Guard::new(token, |path| path), || {
        router(Run { control, board })
    })
}

fn router(run: Run) -> Router {
    let all = [
        topology::routes(),
        queries::routes(),
        prometheus::routes(),
        storm::routes(),
    ];
    let (router, document) = all
        .into_iter()
        .fold(Routes::new(), Routes::merge)
        .split_for_parts();
    let document = Json(Arc::new(describe(document)));
    let router = router.route("/api/openapi.json", get(async move || document));
    router.merge(pages::routes("index.html")).with_state(run)
}

fn describe(mut document: OpenApi) -> OpenApi {
    document.info = Info::new("Rainband console", env!("CARGO_PKG_VERSION"));
    document.info.description = Some(
        "Rates are per second, durations in seconds, and times in milliseconds since 1970. Any \
         route may answer 401, 403 or 429, with a `Refusal`."
            .into(),
    );
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("token", bearer);
    // Only a console that has a token asks for one.
    document.security = Some(vec![
        SecurityRequirement::default(),
        SecurityRequirement::new("token", [""; 0]),
    ]);
    document
}

impl Snapshot {
    fn find(&self, component: &str) -> Result<usize, Refused> {
        let found = self
            .status
            .components
            .iter()
            .position(|it| it.name == component);
        found.ok_or_else(|| {
            let names = self.status.components.iter().take(50).map(|it| &*it.name);
            let names = Vec::from_iter(names).join("`, `");
            Refused::new(
                StatusCode::NOT_FOUND,
                format!("no component is named `{component}`; there are `{names}`"),
            )
        })
    }
}
