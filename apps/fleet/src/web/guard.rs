//! What each call of the API passes through: who is calling, whether they may, and the audit log.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::RequestPartsExt;
use axum::body::{Body, Bytes};
use axum::extract::{MatchedPath, Path, Request, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::answer::{Actor, Answer, Details, Failure};
use super::app::{App, Lane};
use super::catalogue::{Operation, Operations};
use super::tenant::Admission;
use super::visitor::Visitor;
use crate::office::{Caller, Credential, Deed, Role};
use crate::refusal::{Code, insist};

const MOST_GUEST_BYTES: usize = 16 << 10;
const MOST_JSON_BYTES: usize = 1 << 20;
const MOST_FILE_BYTES: usize = 20 << 20;
const BODY_PATIENCE: Duration = Duration::from_secs(120);
/// Of a request, in the audit log.
const MOST_NOTED_BYTES: usize = 2000;

pub struct Guard {
    pub app: Arc<App>,
    pub operations: Operations,
}

pub async fn guard(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Answer<Response> {
    let ((mut parts, body), app) = (request.into_parts(), &guard.app);
    let method = if parts.method == Method::HEAD {
        Method::GET
    } else {
        parts.method.clone()
    };
    let route = parts
        .extensions
        .get::<MatchedPath>()
        .context("no route has matched")?;
    let Some(operation) = guard
        .operations
        .get(&(method, route.as_str().into()))
        .cloned()
    else {
        return Ok(StatusCode::METHOD_NOT_ALLOWED.into_response());
    };
    let Path(names) = (parts.extract::<Path<HashMap<String, String>>>().await)
        .map_err(|cause| Code::Invalid.because(cause))?;
    let mut admission = Admission::new(app.clone(), Visitor::of(&parts, &app.setting), names);
    let mut deed = Deed {
        actor: String::new(),
        address: admission.visitor.address.to_string(),
        action: operation.id.clone(),
        path: clipped(&parts.uri.to_string()).into(),
        details: None,
        is_refused: true,
    };
    let is_change = !parts.method.is_safe();

    if let Some(role) = operation.role {
        let refused = is_change.then(|| deed.clone());
        admission = app
            .in_lane(Lane::Door, move || admit(admission, role, refused))
            .await?;
    }
    let (caller, most_bytes) = (admission.caller(), most_bytes(&operation, &parts));
    let place = caller
        .map(|it| app.queue_up(it.company, most_bytes))
        .transpose()?;
    let body = read(&parts, body, most_bytes).await?;
    let lane = caller.map_or(Lane::Guests, |it| Lane::Company(it.company));
    let actor = caller.map(|it| Actor {
        company: admission.company(),
        name: it.actor.clone(),
    });
    parts.extensions.insert(admission);
    let (own, runtime) = (app.clone(), tokio::runtime::Handle::current());
    let answer = move || {
        let _place = place;
        let answer = runtime.block_on(next.run(Request::from_parts(parts, body.clone().into())));
        let is_download = answer.headers().contains_key(CONTENT_DISPOSITION);
        if let Some(Actor { company, name }) = answer.extensions().get().cloned().or(actor)
            && (is_change || is_download)
        {
            deed.details = match answer.extensions().get() {
                Some(Details(details)) => Some(details.clone()),
                None => details(&body),
            };
            (deed.actor, deed.is_refused) = (name, !answer.status().is_success());
            // What is done is done, so its answer must not say otherwise.
            if let Err(error) = own
                .desk()
                .and_then(|desk| desk.office.note_deed(company, &deed))
            {
                log::error!("the audit log lacks {}: {error:#}", json!(deed));
            }
        }
        Ok(answer)
    };
    app.in_lane(lane, answer).await.map_err(Failure)
}

/// `change` is what the audit log is to say if this is refused.
fn admit(mut admission: Admission, role: Role, change: Option<Deed>) -> Result<Admission> {
    let (desk, visitor) = (admission.app.desk()?, &admission.visitor);
    let caller: Option<Caller> = visitor
        .credential
        .as_ref()
        .map(|it| desk.office.identify(it))
        .transpose()?
        .flatten();
    let caller = caller.ok_or_else(|| {
        Code::NotLoggedIn.because("log in, or send a valid key as `Authorization: Bearer`")
    })?;
    insist!(
        change.is_none()
            || visitor.is_own_page
            || matches!(visitor.credential, Some(Credential::Key(_))),
        Forbidden,
        "with a session's cookie, this needs the header `X-Requested-With`"
    );
    let entered = admission.enter(&desk, caller.clone(), role);
    if let (Err(_), Some(deed)) = (&entered, change) {
        desk.office.note_deed(
            caller.company,
            &Deed {
                actor: caller.actor,
                ..deed
            },
        )?;
    }
    entered.map(|()| admission)
}

fn most_bytes(operation: &Operation, parts: &Parts) -> usize {
    match operation {
        _ if parts.method.is_safe() => 0,
        Operation { role: None, .. } => MOST_GUEST_BYTES,
        Operation {
            takes_file: true, ..
        } => MOST_FILE_BYTES,
        _ => MOST_JSON_BYTES,
    }
}

async fn read(parts: &Parts, body: Body, most: usize) -> Result<Bytes> {
    let too_large = || {
        Code::TooLarge.because(format!(
            "this takes at most {}",
            bytesize::ByteSize(most as u64)
        ))
    };
    let announced = parts
        .headers
        .get(CONTENT_LENGTH)
        .and_then(|it| it.to_str().ok()?.parse().ok());
    if announced.is_some_and(|length: u64| length > most as u64) {
        return Err(too_large());
    }
    // A client that has gone away gets no answer, so the size is the only other cause worth naming.
    let read = tokio::time::timeout(BODY_PATIENCE, axum::body::to_bytes(body, most)).await;
    read.map_err(|_| Code::Invalid.because("the body came too slowly"))?
        .map_err(|_| too_large())
}

fn clipped(text: &str) -> &str {
    &text[..text.floor_char_boundary(MOST_NOTED_BYTES)]
}

/// A request's fields, without secrets, as far as there is room.
fn details(body: &[u8]) -> Option<Value> {
    let Value::Object(mut fields) = serde_json::from_slice(body).ok()? else {
        return None;
    };
    let mut room = MOST_NOTED_BYTES;
    fields.retain(|name, value| {
        let left = room.checked_sub(name.len() + value.to_string().len());
        room = left.unwrap_or(room);
        left.is_some()
            && !["password", "token"]
                .iter()
                .any(|secret| name.to_lowercase().contains(secret))
    });
    Some(fields.into())
}
