//! The routes that ask a topology something: its state by key, and its functions as Storm's DRPC.

use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use rainband_core::operate::{Phase, ReadError};
use rainband_core::{CallError, Control};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::timeout;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::refusal::Refused;
use super::{Routes, Run};
use crate::model::{Refusal, StateValue};
use crate::settings::CLIENT_TIMEOUT;

const MOST_ARGUMENT_BYTES: usize = 1 << 20;
pub(super) const LONGEST_CALL: Duration = Duration::from_secs(600);

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(state))
        .routes(routes!(call_with_body, call_with_nothing))
        .routes(routes!(call_with_path))
}

#[derive(Deserialize, IntoParams)]
struct Key {
    /// Text as it is, or any other key as JSON.
    key: String,
}

/// The value of a key in a component's state
///
/// Under exactly once it is what is committed. The first read makes a copy of that state, which goes
/// when it has not been read for ten minutes.
#[utoipa::path(get, path = "/api/components/{name}/state", params(Key), responses(
    (status = OK, body = StateValue),
    (status = BAD_REQUEST, body = Refusal, description = "The key has the wrong type, or the component has no keyed state"),
    (status = NOT_FOUND, body = Refusal, description = "`NO_VALUE`, or there is no such component"),
    (status = SERVICE_UNAVAILABLE, body = Refusal, description = "The copy cannot be made"),
))]
async fn state(
    State(run): State<Run>,
    Path(name): Path<String>,
    Query(Key { key }): Query<Key>,
) -> Result<Json<StateValue>, Refused> {
    if run.control.has_state_at_hand(&name) {
        return read(&run.control, &name, &key);
    }
    let slow = tokio::task::spawn_blocking(move || read(&run.control, &name, &key));
    slow.await
        .map_err(|error| Refused::new(StatusCode::INTERNAL_SERVER_ERROR, error))?
}

/// `404` may be the text or the number, and only the state's type, or what it holds, can tell.
fn read(control: &Control, component: &str, text: &str) -> Result<Json<StateValue>, Refused> {
    let as_json = std::iter::once_with(|| serde_json::from_str(text).ok()).flatten();
    let mut misfit = None;
    let mut is_absent = false;
    for key in [Value::from(text)].into_iter().chain(as_json) {
        match control.read_state(component, &key) {
            Ok(read) => match read.value {
                Some(value) => {
                    return Ok(Json(StateValue {
                        key,
                        value,
                        transaction: read.transaction,
                    }));
                }
                None => is_absent = true,
            },
            Err(error @ ReadError::WrongKey { .. }) => misfit = Some(error),
            Err(error @ ReadError::Unknown(_)) => {
                return Err(Refused::new(StatusCode::NOT_FOUND, error));
            }
            Err(error @ ReadError::NotKeyed(_)) => {
                return Err(Refused::new(StatusCode::BAD_REQUEST, error));
            }
            Err(error) => return Err(Refused::new(StatusCode::SERVICE_UNAVAILABLE, error)),
        }
    }
    Err(match misfit.filter(|_| !is_absent) {
        Some(error) => Refused::new(StatusCode::BAD_REQUEST, error),
        None => Refused::named(
            StatusCode::NOT_FOUND,
            "NO_VALUE",
            format!("that key has no value in `{component}`"),
        ),
    })
}

#[derive(Deserialize, IntoParams)]
pub(super) struct Patience {
    /// In seconds, up to 600. The default is the topology's timeout.
    timeout: Option<f64>,
}

impl Patience {
    pub(super) fn limit(&self) -> Result<Option<Duration>, Refused> {
        match self.timeout.map(Duration::try_from_secs_f64) {
            None => Ok(None),
            Some(Ok(limit)) if limit <= LONGEST_CALL => Ok(Some(limit)),
            Some(_) => Err(Refused::new(
                StatusCode::BAD_REQUEST,
                "the timeout must be from 0 to 600 seconds",
            )),
        }
    }
}

#[derive(utoipa::IntoResponses)]
#[expect(dead_code, reason = "it only describes the answers")]
enum Answers {
    /// The result
    #[response(status = OK)]
    Result(String),
    /// `FAILED_REQUEST`: a step has failed
    #[response(status = BAD_REQUEST)]
    Failed(Refusal),
    /// There is no such function
    #[response(status = NOT_FOUND)]
    Unknown(Refusal),
    /// The argument is over 1 MiB
    #[response(status = PAYLOAD_TOO_LARGE)]
    TooLarge(Refusal),
    /// `SERVER_SHUTDOWN`, or too many calls wait
    #[response(status = SERVICE_UNAVAILABLE)]
    ShutDown(Refusal),
    /// `SERVER_TIMEOUT`
    #[response(status = GATEWAY_TIMEOUT)]
    TimedOut(Refusal),
}

/// Calls a function, with the body as its argument
#[utoipa::path(post, path = "/drpc/{function}", params(Patience), request_body = String, responses(Answers))]
async fn call_with_body(
    State(run): State<Run>,
    Path(function): Path<String>,
    Query(patience): Query<Patience>,
    body: Body,
) -> Result<String, Refused> {
    let argument = String::from_utf8(read_argument(body).await?.into());
    let argument =
        argument.map_err(|_| Refused::new(StatusCode::BAD_REQUEST, "the argument is not UTF-8"))?;
    call(&run, &function, argument, patience).await
}

pub(super) async fn read_argument(body: Body) -> Result<Bytes, Refused> {
    let body = timeout(CLIENT_TIMEOUT, to_bytes(body, MOST_ARGUMENT_BYTES)).await;
    let body = body.map_err(|_| {
        Refused::new(
            StatusCode::REQUEST_TIMEOUT,
            "the argument did not come in time",
        )
    })?;
    body.map_err(|_| {
        Refused::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "the argument is over 1 MiB, or cut off",
        )
    })
}

/// Calls a function, with an empty argument
#[utoipa::path(get, path = "/drpc/{function}", params(Patience), responses(Answers))]
async fn call_with_nothing(
    State(run): State<Run>,
    Path(function): Path<String>,
    Query(patience): Query<Patience>,
) -> Result<String, Refused> {
    call(&run, &function, String::new(), patience).await
}

/// Calls a function
#[utoipa::path(
    get,
    path = "/drpc/{function}/{argument}",
    params(Patience),
    responses(Answers)
)]
async fn call_with_path(
    State(run): State<Run>,
    Path((function, argument)): Path<(String, String)>,
    Query(patience): Query<Patience>,
) -> Result<String, Refused> {
    call(&run, &function, argument, patience).await
}

/// If the client goes away, this is dropped, and the call with it.
async fn call(
    run: &Run,
    function: &str,
    argument: String,
    patience: Patience,
) -> Result<String, Refused> {
    let limit = (patience.limit()?).unwrap_or_else(|| run.board.latest().seen.timeout);
    let (sender, answer) = oneshot::channel();
    let pending = run
        .control
        .start_call(function, argument, limit, move |result| {
            _ = sender.send(result)
        });
    let _pending = pending.map_err(refusal)?;
    let answer = timeout(limit, answer).await.ok().and_then(Result::ok);
    match answer.unwrap_or(Err(CallError::TimedOut)) {
        Err(CallError::TimedOut) if run.control.phase() == Phase::Inactive => Err(timed_out(
            "the call has timed out, as the topology is deactivated",
        )),
        answer => answer.map_err(refusal),
    }
}

pub(super) fn timed_out(cause: impl std::fmt::Display) -> Refused {
    Refused::named(StatusCode::GATEWAY_TIMEOUT, "SERVER_TIMEOUT", cause)
}

/// With Storm's codes and names, where it has any.
fn refusal(error: CallError) -> Refused {
    match error {
        CallError::Unknown(_) => Refused::new(StatusCode::NOT_FOUND, error),
        CallError::Failed(_) => Refused::named(StatusCode::BAD_REQUEST, "FAILED_REQUEST", error),
        CallError::TimedOut => timed_out(error),
        CallError::ShutDown => {
            Refused::named(StatusCode::SERVICE_UNAVAILABLE, "SERVER_SHUTDOWN", error)
        }
        _ => Refused::new(StatusCode::SERVICE_UNAVAILABLE, error),
    }
}
