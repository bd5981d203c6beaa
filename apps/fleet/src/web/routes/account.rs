//! The caller's own account.

use std::cmp::Reverse;

use anyhow::Result;
use axum::Json;
use axum::extract::Query;
use axum::http::StatusCode;
use axum::http::header::SET_COOKIE;
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::language::Language;
use crate::master::Id;
use crate::office::{PasswordHash, Role, Session, User};
use crate::refusal::Code;
use crate::web::answer::Answer;
use crate::web::catalogue::Routes;
use crate::web::paging::{Page, Paging};
use crate::web::tenant::{Tenant, no_such};
use crate::web::visitor::cookie;

pub fn add(routes: Routes) -> Routes {
    routes
        .general(Role::ReadOnly, routes!(get_me, update_me))
        .general(Role::ReadOnly, routes!(change_password))
        .general(Role::ReadOnly, routes!(list_sessions))
        .general(Role::ReadOnly, routes!(end_session))
        .general(Role::ReadOnly, routes!(log_out))
}

#[derive(Serialize, ToSchema)]
pub struct Me {
    /// Null for a key.
    user: Option<User>,
    role: Role,
    /// Null for an operator.
    company_id: Option<u32>,
}

impl Me {
    pub fn of(user: User) -> Self {
        Self {
            role: user.role,
            company_id: user.company_id,
            user: Some(user),
        }
    }
}

fn user_and_session(tenant: &Tenant) -> Result<(Id, Id)> {
    let ids = tenant.caller.user.zip(tenant.caller.session);
    ids.ok_or_else(|| {
        Code::Forbidden.because("this is for a user who has logged in, and not for a key")
    })
}

/// Who is calling.
#[utoipa::path(get, path = "/me", tag = "account", responses((status = 200, body = Me)))]
async fn get_me(Tenant { desk, caller, .. }: Tenant) -> Answer<Json<Me>> {
    Ok(Json(match caller.user {
        Some(user) => Me::of(desk.office.user(user)?),
        None => Me {
            user: None,
            role: caller.role,
            company_id: Some(caller.company),
        },
    }))
}

#[derive(Deserialize, ToSchema)]
struct MeInput {
    name: String,
    language: Language,
}

/// Change one's own name and language.
#[utoipa::path(put, path = "/me", tag = "account", responses((status = 200, body = User)))]
async fn update_me(tenant: Tenant, Json(input): Json<MeInput>) -> Answer<Json<User>> {
    let change = |user: &mut User| (user.name, user.language) = (input.name, input.language);
    Ok(Json(
        tenant
            .desk
            .office
            .change_user(user_and_session(&tenant)?.0, change)?,
    ))
}

#[derive(Deserialize, ToSchema)]
struct PasswordChangeInput {
    old_password: String,
    password: String,
}

/// Change one's own password, and end one's other sessions.
#[utoipa::path(put, path = "/me/password", tag = "account", responses((status = 204)))]
async fn change_password(
    tenant: Tenant,
    Json(input): Json<PasswordChangeInput>,
) -> Answer<StatusCode> {
    let ((user, session), office) = (user_and_session(&tenant)?, &tenant.desk.office);
    office.check_password(
        &office.user(user)?.email,
        &input.old_password,
        tenant.visitor.address,
    )?;
    office.set_password(user, &PasswordHash::new(&input.password)?, Some(session))?;
    Ok(StatusCode::NO_CONTENT)
}

/// One's own sessions, the newest first.
#[utoipa::path(get, path = "/me/sessions", tag = "account", params(Paging), responses((status = 200, body = Page<Session>)))]
async fn list_sessions(
    tenant: Tenant,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<Session>>> {
    let (user, session) = user_and_session(&tenant)?;
    Ok(Json(paging.of_all(
        tenant.desk.office.sessions(user, session)?,
        |it| Reverse(it.id),
    )?))
}

/// End one of one's own sessions.
#[utoipa::path(delete, path = "/me/sessions/{session}", tag = "account", responses((status = 204)))]
async fn end_session(tenant: Tenant) -> Answer<StatusCode> {
    let (user, session) = (
        user_and_session(&tenant)?.0,
        tenant.word("session")?.parse().unwrap_or(0),
    );
    let was_there = tenant.desk.office.end_session(user, session)?;
    Ok(was_there
        .then_some(StatusCode::NO_CONTENT)
        .ok_or_else(|| no_such("session"))?)
}

/// End this session.
#[utoipa::path(delete, path = "/session", tag = "account", responses((status = 204)))]
async fn log_out(tenant: Tenant) -> Answer<impl IntoResponse> {
    let (user, session) = user_and_session(&tenant)?;
    tenant.desk.office.end_session(user, session)?;
    Ok((
        StatusCode::NO_CONTENT,
        [(SET_COOKIE, cookie(&tenant.app.setting, None))],
    ))
}
