//! What routes return.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::database::is_away;
use crate::master::Id;
use crate::refusal::{Code, Refusal};

pub type Answer<T> = Result<T, Failure>;

/// A [`Refusal`] is shown to the caller. Any other error goes only to the log.
pub struct Failure(pub anyhow::Error);

#[derive(Serialize, ToSchema)]
pub struct Problem {
    error: Refusal,
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let error = match self.0.downcast_ref::<Refusal>() {
            Some(refusal) => refusal.clone(),
            None if is_away(&self.0) => {
                log::warn!("a request has been turned away: {:#}", self.0);
                Refusal {
                    code: Code::Busy,
                    message: "the database does not answer; try again".into(),
                }
            }
            None => {
                log::error!("a request has failed: {:#}", self.0);
                Refusal {
                    code: Code::Failed,
                    message: "the service has failed; its log says why".into(),
                }
            }
        };
        let status = match error.code {
            Code::Invalid | Code::Encoding | Code::WeakPassword | Code::BadLink => {
                StatusCode::BAD_REQUEST
            }
            Code::NotLoggedIn | Code::WrongPassword => StatusCode::UNAUTHORIZED,
            Code::Forbidden => StatusCode::FORBIDDEN,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::NameTaken
            | Code::EmailTaken
            | Code::BadgeTaken
            | Code::DeviceTaken
            | Code::InUse
            | Code::LastOperator => StatusCode::CONFLICT,
            Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Code::TooManyAttempts => StatusCode::TOO_MANY_REQUESTS,
            Code::Failed => StatusCode::INTERNAL_SERVER_ERROR,
            Code::Busy => StatusCode::SERVICE_UNAVAILABLE,
        };
        (status, Json(Problem { error })).into_response()
    }
}

pub fn refuse(code: Code, cause: impl std::fmt::Display) -> Response {
    Failure(code.because(cause)).into_response()
}

pub struct Created<T>(pub T);

impl<T: Serialize> IntoResponse for Created<T> {
    fn into_response(self) -> Response {
        (StatusCode::CREATED, Json(self.0)).into_response()
    }
}

/// With the name of what is gone, for the audit log.
pub struct Removed(pub String);

impl IntoResponse for Removed {
    fn into_response(self) -> Response {
        Noted(json!({"name": self.0}), StatusCode::NO_CONTENT).into_response()
    }
}

/// An answer, and what the audit log is to have in place of the request's own fields.
pub struct Noted<T>(pub Value, pub T);

/// As an answer's extension.
#[derive(Clone)]
pub struct Details(pub Value);

impl<T: IntoResponse> IntoResponse for Noted<T> {
    fn into_response(self) -> Response {
        (Extension(Details(self.0)), self.1).into_response()
    }
}

/// As an answer's extension, tells the audit log who a guest was or claimed to be, or whose log it is.
#[derive(Clone)]
pub struct Actor {
    pub company: Id,
    pub name: String,
}
