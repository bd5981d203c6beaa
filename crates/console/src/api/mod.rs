//! The routes, and the document that describes them.

mod guard;
mod pages;
mod prometheus;
mod queries;
mod refusal;
mod storm;
mod topology;

use std::sync::{Arc, OnceLock};

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::CONNECTION;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use guard::Guard;
use hyper::Request;
use hyper::body::Incoming;
use rainband_core::Control;
use rainband_kit::server::Handle;
use refusal::Refused;
use tower_service::Service;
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

pub(crate) struct Site {
    run: Run,
    guard: Guard,
    /// Made for the first request, which a short run never gets.
    router: OnceLock<Router>,
}

impl Site {
    pub(crate) fn new(control: Control, board: Arc<Board>, token: Option<String>) -> Self {
        Self {
            run: Run { control, board },
            guard: Guard::new(token),
            router: OnceLock::new(),
        }
    }

    fn router(&self) -> Router {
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
        router.merge(pages::routes()).with_state(self.run.clone())
    }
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

impl Handle for Site {
    type Body = Body;

    async fn handle(&self, request: Request<Incoming>) -> Response {
        let parting = (!self.guard.trusts(&request)).then_some([(CONNECTION, "close")]);
        let answer = match self.guard.admit(&request) {
            Ok(()) => {
                let Ok(answer) = self
                    .router
                    .get_or_init(|| self.router())
                    .clone()
                    .call(request)
                    .await;
                refusal::in_json(answer).await
            }
            Err(refused) => refused.into_response(),
        };
        guard::seal((parting, answer).into_response())
    }

    fn crowded(&self) -> Response {
        Refused::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "there are too many connections",
        )
        .into_response()
    }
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
