use std::fmt::Display;

use axum::Json;
use axum::body::to_bytes;
use axum::http::header::{ALLOW, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};

use crate::model::Refusal;

/// An answer that is no success.
pub(super) struct Refused(StatusCode, Refusal);

impl Refused {
    pub(super) fn new(status: StatusCode, cause: impl Display) -> Self {
        let reason = status.canonical_reason().unwrap_or_default();
        Self::named(status, &reason.to_uppercase().replace(' ', "_"), cause)
    }

    pub(super) fn named(status: StatusCode, error: &str, cause: impl Display) -> Self {
        let (error, error_message) = (error.into(), cause.to_string());
        Self(
            status,
            Refusal {
                error,
                error_message,
            },
        )
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let advice = match self.0 {
            StatusCode::UNAUTHORIZED => Some([(WWW_AUTHENTICATE, "Bearer realm=\"rainband\"")]),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some([(RETRY_AFTER, "1")])
            }
            _ => None,
        };
        (self.0, advice, Json(self.1)).into_response()
    }
}

/// The router's own refusals are plain text, or empty.
pub(super) async fn in_json(answer: Response) -> Response {
    let json = HeaderValue::from_static("application/json");
    let is_refusal = answer.status() >= StatusCode::BAD_REQUEST;
    if !is_refusal || answer.headers().get(CONTENT_TYPE) == Some(&json) {
        return answer;
    }
    let (mut head, body) = answer.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
    let cause = match head.status {
        _ if !body.is_empty() => String::from_utf8_lossy(&body),
        StatusCode::NOT_FOUND => "there is no such route; /api/openapi.json lists them".into(),
        _ => "the route does not take this method".into(),
    };
    let allowed = head.headers.remove(ALLOW).map(|methods| [(ALLOW, methods)]);
    (allowed, Refused::new(head.status, cause)).into_response()
}
