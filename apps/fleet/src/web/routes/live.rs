//! What is going on now: positions and warnings.

use std::convert::Infallible;

use anyhow::Context;
use axum::Json;
use axum::body::Body;
use axum::extract::Query;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use futures_util::stream;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::selection::Crew;
use crate::office::Role;
use crate::records::{Position, VehicleStatus, Violation, ViolationChange};
use crate::refusal::{Code, checked_name};
use crate::web::answer::Answer;
use crate::web::catalogue::Routes;
use crate::web::paging::{Page, Paging};
use crate::web::tenant::Tenant;

const MOST_AT_ONCE: usize = 10_000;

pub fn add(routes: Routes) -> Routes {
    routes
        .company(Role::ReadOnly, routes!(list_live))
        .company(Role::ReadOnly, routes!(stream_events))
        .company(Role::ReadOnly, routes!(list_warnings))
        .company(Role::Dispatcher, routes!(acknowledge))
}

/// Where each vehicle is, by name.
#[utoipa::path(get, path = "/live", tag = "live", params(Paging), responses((status = 200, body = Page<VehicleStatus>)))]
async fn list_live(
    tenant: Tenant,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<VehicleStatus>>> {
    Ok(Json(paging.of_all(
        tenant.reports()?.status(tenant.company())?,
        |it| it.vehicle.clone(),
    )?))
}

/// The name of each kind of event, and its data.
#[derive(Serialize, ToSchema)]
#[serde(tag = "event", content = "data", rename_all = "lowercase")]
#[expect(dead_code, reason = "it is only for the document")]
enum Event {
    /// First all that have been heard of, and then those that change.
    Positions(Vec<Position>),
    /// Of past days too, when their records are worked out again.
    Violation(ViolationChange),
    Acknowledged(Violation),
    /// After 15 s without any other.
    Ping,
}

/// Positions and violations as they happen, as server-sent events.
///
/// It ends with its session or key, or if the client falls far behind. With `Last-Event-ID`, it goes on with the changes to violations after that event.
#[utoipa::path(get, path = "/events", tag = "live", responses((status = 200, body = Event, content_type = "text/event-stream")))]
async fn stream_events(tenant: Tenant, headers: HeaderMap) -> Answer<impl IntoResponse> {
    let (change, acknowledgement) = tenant.reports()?.last_serials(tenant.company())?;
    let resumed = headers
        .get("last-event-id")
        .and_then(|it| it.to_str().ok()?.parse().ok());
    // An id beyond the last is from before a restore.
    let serials = (resumed.unwrap_or(change).min(change), acknowledgement);
    let credential = tenant
        .visitor
        .credential
        .clone()
        .context("the caller has no credential")?;
    let mut events = tenant
        .app
        .feed
        .join(tenant.company(), credential, serials)?;
    let body =
        stream::poll_fn(move |task| events.poll_recv(task).map(|it| it.map(Ok::<_, Infallible>)));
    Ok((
        [
            ("content-type", "text/event-stream"),
            ("x-accel-buffering", "no"),
        ],
        Body::from_stream(body),
    ))
}

/// The violations that have gone on within the last 24 hours, and that nobody has acknowledged, the newest first.
#[utoipa::path(get, path = "/warnings", tag = "live", params(Paging), responses((status = 200, body = Page<Violation>)))]
async fn list_warnings(
    tenant: Tenant,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<Violation>>> {
    let filter = Crew::default().filter(&tenant)?;
    let rows = tenant
        .reports()?
        .warnings(&filter, paging.after()?.as_ref(), paging.wanted()?)?;
    Ok(Json(paging.page(rows, Violation::key)?))
}

#[derive(Deserialize, ToSchema)]
struct AcknowledgementInput {
    #[schema(max_items = 10_000)]
    violation_ids: Vec<String>,
    note: Option<String>,
}

/// Acknowledge violations: all of these, or none. One that has been acknowledged stays as it is.
#[utoipa::path(post, path = "/acknowledgements", tag = "live", responses((status = 204)))]
async fn acknowledge(
    tenant: Tenant,
    Json(input): Json<AcknowledgementInput>,
) -> Answer<StatusCode> {
    if input.violation_ids.len() > MOST_AT_ONCE {
        return Err(Code::TooLarge
            .because(format!("at most {MOST_AT_ONCE} go at once"))
            .into());
    }
    let note = input.note.as_deref().filter(|it| !it.trim().is_empty());
    let note = note.map(|it| checked_name("a note", it)).transpose()?;
    let keys = input
        .violation_ids
        .iter()
        .map(|id| tenant.own_violation(id))
        .collect::<anyhow::Result<Vec<_>>>()?;
    (tenant.reports()?).acknowledge(&keys, &tenant.caller.name, note)?;
    Ok(StatusCode::NO_CONTENT)
}
