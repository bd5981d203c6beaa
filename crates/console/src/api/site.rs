//! What every request passes through, at a console and at a node.

use std::sync::LazyLock;

use axum::Router;
use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::CONNECTION;
use axum::response::{IntoResponse, Response};
use hyper::Request;
use hyper::body::Incoming;
use rainband_kit::server::Handle;
use tower_service::Service;

use super::guard::{self, Guard};
use super::refusal::{self, Refused};

pub(crate) struct Site {
    guard: Guard,
    /// Made for the first request, which a short run never gets.
    router: LazyLock<Router, Box<dyn FnOnce() -> Router + Send>>,
}

impl Site {
    pub(super) fn new(guard: Guard, router: impl FnOnce() -> Router + Send + 'static) -> Self {
        Self {
            guard,
            router: LazyLock::new(Box::new(router)),
        }
    }
}

impl Handle for Site {
    type Body = Body;

    async fn handle(&self, request: Request<Incoming>) -> Response {
        let is_trusted = self.guard.trusts(&request);
        // Strangers must not use up the connections.
        let parting = (!is_trusted).then_some([(CONNECTION, "close")]);
        let answer = match self.guard.admit(&request, is_trusted) {
            Ok(()) => {
                let Ok(answer) = self.router.clone().call(request).await;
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
