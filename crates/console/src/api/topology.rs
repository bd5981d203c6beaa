//! The routes that show a run, and steer it.

use std::cmp::Reverse;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use rainband_core::Time;
use rainband_core::operate::{self, AttemptStep, Flank, TaskView};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::refusal::Refused;
use super::{Routes, Run};
use crate::model::{
    Attempt, ComponentDetail, DeadLetter, Health, History, Incident, Kind, Phase, Refusal, Sample,
    SampledTuple, Status,
};
use crate::monitor::phase;

/// Of errors and of dead letters.
const MOST_LISTED: usize = 100;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(status))
        .routes(routes!(component))
        .routes(routes!(sample))
        .routes(routes!(history))
        .routes(routes!(transactions))
        .routes(routes!(errors))
        .routes(routes!(dead_letters))
        .routes(routes!(activate))
        .routes(routes!(deactivate))
        .routes(routes!(stop))
        .routes(routes!(liveness))
        .routes(routes!(readiness))
}

/// The whole topology: its health, its components and their edges
#[utoipa::path(get, path = "/api/status", responses((status = OK, body = Status)))]
async fn status(State(run): State<Run>) -> Json<Status> {
    Json(Status {
        phase: phase(run.control.phase()),
        ..run.board.latest().status.clone()
    })
}

/// One component, with each of its tasks and its hottest keys
#[utoipa::path(get, path = "/api/components/{name}", responses((status = OK, body = ComponentDetail), (status = NOT_FOUND, body = Refusal)))]
async fn component(
    State(run): State<Run>,
    Path(name): Path<String>,
) -> Result<Json<ComponentDetail>, Refused> {
    let latest = run.board.latest();
    Ok(Json(latest.details[latest.find(&name)?].clone()))
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Side {
    Emitted,
    Received,
}

#[derive(Deserialize, IntoParams)]
struct Sampling {
    /// The `next` of the answer before. Without it, the answer has no tuples.
    after: Option<u64>,
    /// Only this stream.
    stream: Option<String>,
    /// The default is `emitted`, but `received` for a sink.
    #[param(inline)]
    side: Option<Side>,
}

/// A live sample of a component's tuples
///
/// It is taken until 3 seconds after the last request: all of a stream up to 100 tuples a second,
/// and that many of a faster one.
#[utoipa::path(get, path = "/api/components/{name}/sample", params(Sampling), responses((status = OK, body = Sample), (status = BAD_REQUEST, body = Refusal), (status = NOT_FOUND, body = Refusal)))]
async fn sample(
    State(run): State<Run>,
    Path(name): Path<String>,
    Query(asked): Query<Sampling>,
) -> Result<Json<Sample>, Refused> {
    let latest = run.board.latest();
    let flank = match (
        asked.side,
        latest.status.components[latest.find(&name)?].kind,
    ) {
        (Some(Side::Received), Kind::Spout | Kind::Function) => {
            return Err(Refused::new(
                StatusCode::BAD_REQUEST,
                format!("`{name}` has no input"),
            ));
        }
        (Some(Side::Received), _) | (None, Kind::Sink) => Flank::Received,
        (Some(Side::Emitted) | None, _) => Flank::Emitted,
    };
    let (tuples, next) = run
        .control
        .sample(&name, flank, asked.after)
        .unwrap_or_default();
    let wanted = tuples.into_iter().filter(|it| {
        asked
            .stream
            .as_ref()
            .is_none_or(|stream| stream == it.stream)
    });
    let tuples = wanted.map(|tapped| SampledTuple {
        time: Time::from(tapped.time).0,
        task: tapped.task,
        stream: tapped.stream.into(),
        tuple: tapped.tuple.json,
        is_cut: tapped.tuple.is_cut,
    });
    Ok(Json(Sample {
        tuples: tuples.collect(),
        next,
    }))
}

#[derive(Deserialize, IntoParams)]
struct Choice {
    /// Only this component.
    component: Option<String>,
}

#[derive(Deserialize, IntoParams)]
struct Span {
    /// How far back to go. The default is 3,600.
    seconds: Option<u64>,
}

/// The course of the topology's figures, or of one component's
#[utoipa::path(get, path = "/api/history", params(Choice, Span), responses((status = OK, body = History), (status = BAD_REQUEST, body = Refusal), (status = NOT_FOUND, body = Refusal)))]
async fn history(
    State(run): State<Run>,
    Query(choice): Query<Choice>,
    Query(span): Query<Span>,
) -> Result<Json<History>, Refused> {
    let latest = run.board.latest();
    let component = choice
        .component
        .map(|name| latest.find(&name))
        .transpose()?;
    let (span, started) = (
        Duration::from_secs(span.seconds.unwrap_or(3600)),
        Time(latest.status.started),
    );
    let points = run
        .board
        .history
        .lock()
        .points(&latest.seen, component, span, started);
    Ok(Json(History { points }))
}

/// The attempts at transactions, the newest first
///
/// Those in flight, the last 25 that went smoothly, and the last 25 that did not.
#[utoipa::path(get, path = "/api/transactions", responses((status = OK, body = Vec<Attempt>)))]
async fn transactions(State(run): State<Run>) -> Json<Vec<Attempt>> {
    let latest = run.board.latest();
    let attempts = latest
        .seen
        .transactions
        .iter()
        .flat_map(|all| &all.attempts);
    let attempt = |attempt: &operate::Attempt| Attempt {
        id: attempt.id,
        attempt: attempt.attempt,
        step: match attempt.step {
            AttemptStep::Processing => "processing",
            AttemptStep::Storing => "storing",
            AttemptStep::Applying => "applying",
            AttemptStep::Committed => "committed",
            AttemptStep::RolledBack => "rolled back",
        }
        .into(),
        time: latest.date(attempt.closed),
        took: attempt
            .ended
            .unwrap_or(latest.seen.elapsed)
            .saturating_sub(attempt.closed)
            .as_secs_f64(),
        records: attempt.records,
        retries: attempt.retries,
        cause: attempt.trouble.as_ref().map(ToString::to_string),
    };
    Json(attempts.map(attempt).collect())
}

/// The newest of all tasks' lists.
fn newest<T>(
    run: &Run,
    choice: Choice,
    list: fn(&TaskView) -> &Vec<operate::Incident>,
    show: fn(String, usize, &operate::Incident) -> T,
) -> Result<Json<Vec<T>>, Refused> {
    let (latest, mut all) = (run.board.latest(), Vec::new());
    let chosen = choice
        .component
        .map(|name| latest.find(&name))
        .transpose()?;
    for view in chosen.map_or(&*latest.seen.components, |at| {
        &latest.seen.components[at..=at]
    }) {
        for (index, task) in view.tasks.iter().enumerate() {
            all.extend(
                list(task)
                    .iter()
                    .map(|incident| (&view.node.name, index, incident)),
            );
        }
    }
    all.sort_by_key(|(.., incident)| Reverse(incident.time));
    let all = all.into_iter().take(MOST_LISTED);
    Ok(Json(
        all.map(|(name, task, incident)| show(name.clone(), task, incident))
            .collect(),
    ))
}

/// The latest errors, the newest first: up to 10 of each task
#[utoipa::path(get, path = "/api/errors", params(Choice), responses((status = OK, body = Vec<Incident>), (status = NOT_FOUND, body = Refusal)))]
async fn errors(
    State(run): State<Run>,
    Query(choice): Query<Choice>,
) -> Result<Json<Vec<Incident>>, Refused> {
    newest(
        &run,
        choice,
        |task| &task.errors,
        |component, task, error| Incident {
            time: Time::from(error.time).0,
            component,
            task,
            message: error.cause.clone(),
            times: error.times,
        },
    )
}

/// The latest dead letters of this run, the newest first: up to 10 of each task
#[utoipa::path(get, path = "/api/dead-letters", params(Choice), responses((status = OK, body = Vec<DeadLetter>), (status = NOT_FOUND, body = Refusal)))]
async fn dead_letters(
    State(run): State<Run>,
    Query(choice): Query<Choice>,
) -> Result<Json<Vec<DeadLetter>>, Refused> {
    newest(
        &run,
        choice,
        |task| &task.dead_letters,
        |component, task, letter| DeadLetter {
            time: Time::from(letter.time).0,
            component,
            task,
            cause: letter.cause.clone(),
            content: letter
                .content
                .iter()
                .map(|content| &*content.json)
                .collect(),
        },
    )
}

/// Undoes `deactivate`
#[utoipa::path(post, path = "/api/activate", responses((status = NO_CONTENT)))]
async fn activate(State(run): State<Run>) -> StatusCode {
    log::info!("activated through the console");
    run.control.activate();
    StatusCode::NO_CONTENT
}

/// Stops asking the spouts for tuples, and the functions for calls
#[utoipa::path(post, path = "/api/deactivate", responses((status = NO_CONTENT)))]
async fn deactivate(State(run): State<Run>) -> StatusCode {
    log::info!("deactivated through the console");
    run.control.deactivate();
    StatusCode::NO_CONTENT
}

/// Stops the run cleanly: it drains, commits and ends
#[utoipa::path(post, path = "/api/stop", responses((status = NO_CONTENT)))]
async fn stop(State(run): State<Run>) -> StatusCode {
    log::info!("stopped through the console");
    run.control.stop();
    StatusCode::NO_CONTENT
}

/// Liveness
///
/// It does not fail on a stall, which a restart would not cure. It needs no token.
#[utoipa::path(get, path = "/livez", responses((status = OK, body = String)))]
async fn liveness() -> &'static str {
    "live\n"
}

/// Readiness
///
/// The run has started, is neither deactivated nor stopping, and has no stall. It needs no token.
#[utoipa::path(get, path = "/readyz", responses((status = OK, body = String), (status = SERVICE_UNAVAILABLE, body = Refusal)))]
async fn readiness(State(run): State<Run>) -> Result<&'static str, Refused> {
    let cause = match phase(run.control.phase()) {
        _ if run.board.latest().status.health == Health::Stalled => "stalled".into(),
        Phase::Active | Phase::Answering => return Ok("ready\n"),
        other => format!("{other:?}").to_lowercase(),
    };
    Err(Refused::new(
        StatusCode::SERVICE_UNAVAILABLE,
        format!("the topology is {cause}"),
    ))
}
