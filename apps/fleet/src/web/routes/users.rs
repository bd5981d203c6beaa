//! A company's users, keys and audit log; and the operators'.

use anyhow::Result;
use axum::Json;
use axum::extract::Query;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::access::{Link, send_link};
use crate::language::Language;
use crate::master::Id;
use crate::office::{AuditEntry, Key, NewUser, Purpose, Role, User};
use crate::refusal::insist;
use crate::time::{DAY, Millis};
use crate::web::answer::{Answer, Created, Noted, Removed};
use crate::web::catalogue::Routes;
use crate::web::paging::{Page, Paging};
use crate::web::tenant::Tenant;
use serde_json::json;

/// Long enough for a weekend.
const LINK_LIFETIME: Millis = 3 * DAY;

pub fn add(routes: Routes) -> Routes {
    routes
        .company(Role::Admin, routes!(list_users, create_user))
        .company(Role::Admin, routes!(update_user, remove_user))
        .company(Role::Admin, routes!(create_password_link))
        .company(Role::Admin, routes!(end_user_sessions))
        .company(Role::Admin, routes!(list_keys, create_key))
        .company(Role::Admin, routes!(remove_key))
        .company(Role::Admin, routes!(list_audit))
        .general(Role::Operator, routes!(list_operators, create_operator))
        .general(Role::Operator, routes!(remove_operator))
        .general(Role::Operator, routes!(list_whole_audit))
}

#[derive(Deserialize, ToSchema)]
struct OperatorInput {
    #[schema(example = "dispatch@example.com")]
    email: String,
    name: String,
    language: Option<Language>,
}

#[derive(Deserialize, ToSchema)]
struct InvitationInput {
    #[serde(flatten)]
    person: OperatorInput,
    role: Role,
}

#[derive(Serialize, ToSchema)]
struct Invitation {
    user: User,
    link: Link,
}

fn invite(
    tenant: &Tenant,
    OperatorInput {
        email,
        name,
        language,
    }: &OperatorInput,
    role: Role,
) -> Answer<Created<Invitation>> {
    let new = NewUser {
        company: tenant.company(),
        email,
        name,
        role,
        language: language.unwrap_or_default(),
    };
    Ok(Created(tenant.desk.office.atomically(|| {
        let user = tenant.desk.office.add_user(&new)?;
        Ok(Invitation {
            link: link_for(tenant, &user)?,
            user,
        })
    })?))
}

/// Limited, as it has the operator's server send mail to any address.
fn link_for(tenant: &Tenant, user: &User) -> Result<Link> {
    if tenant.app.couriers.mailer.is_some() {
        let company = format!("company {}", tenant.company());
        tenant
            .desk
            .office
            .note_attempt(Purpose::Invitation, &company, tenant.visitor.address)?;
    }
    send_link(
        &tenant.app,
        &tenant.desk,
        user,
        Some(&tenant.caller),
        LINK_LIFETIME,
    )
}

/// So that nobody locks themselves out by a slip.
fn another_user(tenant: &Tenant) -> Result<Id> {
    let user = tenant.subject::<User>()?;
    insist!(
        tenant.caller.user != Some(user),
        InUse,
        "somebody else must do that to your own account"
    );
    Ok(user)
}

/// The company's users, by address.
#[utoipa::path(get, path = "/users", tag = "users", params(Paging), responses((status = 200, body = Page<User>)))]
async fn list_users(tenant: Tenant, Query(paging): Query<Paging>) -> Answer<Json<Page<User>>> {
    Ok(Json(paging.of_all(
        tenant.desk.office.users(tenant.company())?,
        |it| it.email.clone(),
    )?))
}

/// Invite a user, who sets a password with the link.
#[utoipa::path(post, path = "/users", tag = "users", responses((status = 201, body = Invitation)))]
async fn create_user(
    tenant: Tenant,
    Json(input): Json<InvitationInput>,
) -> Answer<Created<Invitation>> {
    invite(&tenant, &input.person, input.role)
}

#[derive(Deserialize, ToSchema)]
struct UserInput {
    name: String,
    role: Role,
}

/// Change a user's name or role.
#[utoipa::path(put, path = "/users/{user}", tag = "users", responses((status = 200, body = User)))]
async fn update_user(tenant: Tenant, Json(input): Json<UserInput>) -> Answer<Json<User>> {
    let id = if input.role == tenant.caller.role {
        tenant.subject::<User>()
    } else {
        another_user(&tenant)
    }?;
    Ok(Json(tenant.desk.office.change_user(id, |user| {
        (user.name, user.role) = (input.name, input.role)
    })?))
}

/// Remove a user, whose sessions end at once.
#[utoipa::path(delete, path = "/users/{user}", tag = "users", responses((status = 204)))]
async fn remove_user(tenant: Tenant) -> Answer<Removed> {
    Ok(Removed(
        tenant
            .desk
            .office
            .remove_user(another_user(&tenant)?)?
            .email,
    ))
}

/// Make a link with which a user sets a new password.
#[utoipa::path(post, path = "/users/{user}/password-link", tag = "users", responses((status = 201, body = Link)))]
async fn create_password_link(tenant: Tenant) -> Answer<Noted<Created<Link>>> {
    let user = tenant.desk.office.user(tenant.subject::<User>()?)?;
    let link = link_for(&tenant, &user)?;
    Ok(Noted(json!({"email": user.email}), Created(link)))
}

/// End all of a user's sessions and links.
#[utoipa::path(delete, path = "/users/{user}/sessions", tag = "users", responses((status = 204)))]
async fn end_user_sessions(tenant: Tenant) -> Answer<Removed> {
    let user = tenant.desk.office.user(tenant.subject::<User>()?)?;
    tenant.desk.office.end_sessions(user.id, None)?;
    Ok(Removed(user.email))
}

/// The operators, by address.
#[utoipa::path(get, path = "/operators", tag = "operators", params(Paging), responses((status = 200, body = Page<User>)))]
async fn list_operators(tenant: Tenant, paging: Query<Paging>) -> Answer<Json<Page<User>>> {
    list_users(tenant, paging).await
}

/// Invite an operator.
#[utoipa::path(post, path = "/operators", tag = "operators", responses((status = 201, body = Invitation)))]
async fn create_operator(
    tenant: Tenant,
    Json(input): Json<OperatorInput>,
) -> Answer<Created<Invitation>> {
    invite(&tenant, &input, Role::Operator)
}

/// Remove an operator, unless that is the last.
#[utoipa::path(delete, path = "/operators/{user}", tag = "operators", responses((status = 204)))]
async fn remove_operator(tenant: Tenant) -> Answer<Removed> {
    Ok(Removed(
        tenant
            .desk
            .office
            .remove_user(tenant.subject::<User>()?)?
            .email,
    ))
}

/// The company's keys, the oldest first.
#[utoipa::path(get, path = "/keys", tag = "users", params(Paging), responses((status = 200, body = Page<Key>)))]
async fn list_keys(tenant: Tenant, Query(paging): Query<Paging>) -> Answer<Json<Page<Key>>> {
    Ok(Json(paging.of_all(
        tenant.desk.office.keys(tenant.company())?,
        |it| it.id,
    )?))
}

#[derive(Deserialize, ToSchema)]
struct KeyInput {
    name: String,
    role: Role,
}

#[derive(Serialize, ToSchema)]
struct NewKey {
    key: Key,
    /// It is shown only this once.
    secret: String,
}

/// Make a key for a program.
#[utoipa::path(post, path = "/keys", tag = "users", responses((status = 201, body = NewKey)))]
async fn create_key(tenant: Tenant, Json(input): Json<KeyInput>) -> Answer<Created<NewKey>> {
    let (key, secret) = tenant
        .desk
        .office
        .add_key(tenant.company(), &input.name, input.role)?;
    Ok(Created(NewKey { key, secret }))
}

/// Revoke a key.
#[utoipa::path(delete, path = "/keys/{key}", tag = "users", responses((status = 204)))]
async fn remove_key(tenant: Tenant) -> Answer<Removed> {
    Ok(Removed(
        tenant
            .desk
            .office
            .remove_key(tenant.subject::<Key>()?)?
            .name,
    ))
}

fn audit(tenant: &Tenant, company: Option<Id>, paging: &Paging) -> Answer<Json<Page<AuditEntry>>> {
    let entries = tenant
        .desk
        .office
        .audit(company, paging.after()?, paging.wanted()?)?;
    Ok(Json(paging.page(entries, |it| it.id)?))
}

/// Changes, log-ins and downloads, the newest first; those that were refused too.
#[utoipa::path(get, path = "/audit", tag = "users", params(Paging), responses((status = 200, body = Page<AuditEntry>)))]
async fn list_audit(
    tenant: Tenant,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<AuditEntry>>> {
    audit(&tenant, Some(tenant.company()), &paging)
}

/// The audit log of all companies, and of the operators.
#[utoipa::path(get, path = "/audit", tag = "operators", params(Paging), responses((status = 200, body = Page<AuditEntry>)))]
async fn list_whole_audit(
    tenant: Tenant,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<AuditEntry>>> {
    audit(&tenant, None, &paging)
}
