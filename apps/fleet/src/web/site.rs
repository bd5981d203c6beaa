//! What every request and answer passes through, a page's too.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::DefaultBodyLimit;
use axum::http::header::{self, CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderValue, Request, StatusCode};
use axum::response::Response;
use axum::routing::get;
use axum::{Router, middleware};
use hyper::body::Incoming;
use rainband::kit::server::Handle;
use tower_http::CompressionLevel;
use tower_http::compression::CompressionLayer;
use tower_http::compression::predicate::{NotForContentType, Predicate, SizeAbove};
use tower_service::Service;

use super::answer::refuse;
use super::app::App;
use super::catalogue::Catalogue;
use super::guard::{Guard, guard};
use super::pages;
use crate::refusal::Code;

/// Images may come from anywhere, as each company chooses its tile server.
const POLICY: &str = "default-src 'self'; img-src 'self' data: blob: http: https:; \
    style-src 'self' 'unsafe-inline'; frame-ancestors 'none'; base-uri 'none'; form-action 'self'";

pub struct Site {
    router: Router,
    is_https: bool,
}

impl Site {
    pub fn new(
        app: Arc<App>,
        Catalogue {
            router,
            operations,
            document,
        }: Catalogue,
    ) -> Self {
        let (is_https, document) = (app.setting.is_https(), Bytes::from(document.to_string()));
        let is_worth_it = SizeAbove::new(1024)
            .and(NotForContentType::IMAGES)
            .and(NotForContentType::const_new("application/zip"))
            .and(NotForContentType::const_new("application/vnd."));
        let router = router
            .route_layer(middleware::from_fn_with_state(
                Arc::new(Guard { app, operations }),
                guard,
            ))
            .route(
                "/api/openapi.json",
                get(async move || ([(CONTENT_TYPE, "application/json")], document)),
            )
            .fallback_service(get(pages::serve))
            // The guard has a limit for each route.
            .layer(DefaultBodyLimit::disable())
            .layer(middleware::map_response(explain))
            .layer(
                CompressionLayer::new()
                    .quality(CompressionLevel::Fastest)
                    .compress_when(is_worth_it),
            );
        Self { router, is_https }
    }
}

/// Gives the libraries' refusals the form of the API's own.
async fn explain(answer: Response) -> Response {
    let is_json = answer
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|it| it == "application/json");
    match answer.status() {
        status if is_json || !status.is_client_error() => answer,
        StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => refuse(
            Code::NotFound,
            "there is no such route; /api/openapi.json lists them",
        ),
        _ => {
            let text = axum::body::to_bytes(answer.into_body(), usize::MAX).await;
            refuse(
                Code::Invalid,
                String::from_utf8_lossy(&text.unwrap_or_default()),
            )
        }
    }
}

impl Handle for Site {
    type Body = Body;

    async fn handle(&self, request: Request<Incoming>) -> Response {
        let Ok(mut answer) = self.router.clone().call(request).await;
        let (headers, text) = (answer.headers_mut(), HeaderValue::from_static);
        headers.entry(CACHE_CONTROL).or_insert(text("no-store"));
        headers.insert(header::CONTENT_SECURITY_POLICY, text(POLICY));
        headers.insert(header::X_CONTENT_TYPE_OPTIONS, text("nosniff"));
        // Tile servers want to know the site, and need no more.
        headers.insert(header::REFERRER_POLICY, text("strict-origin"));
        if self.is_https {
            headers.insert(header::STRICT_TRANSPORT_SECURITY, text("max-age=31536000"));
        }
        answer
    }

    fn crowded(&self) -> Response {
        refuse(Code::Busy, "there are too many connections")
    }
}
