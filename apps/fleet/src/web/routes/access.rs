//! How somebody who is not logged in gets in.

use std::sync::Arc;

use anyhow::Result;
use axum::http::StatusCode;
use axum::http::header::SET_COOKIE;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::account::Me;
use crate::language::Language;
use crate::master::{NOBODY, Tiles};
use crate::office::{Caller, NewUser, Purpose, Role, User};
use crate::refusal::{Code, Refusal};
use crate::time::{HOUR, Millis, Moment};
use crate::web::answer::{Actor, Answer, Failure};
use crate::web::app::{App, Desk, Lane};
use crate::web::catalogue::Routes;
use crate::web::tenant::Guest;
use crate::web::visitor::cookie;

pub fn add(routes: Routes) -> Routes {
    routes
        .public(routes!(get_site))
        .public(routes!(set_up))
        .public(routes!(log_in))
        .public(routes!(request_password_reset))
        .public(routes!(set_password))
}

#[derive(Serialize, ToSchema)]
struct Site {
    needs_setup: bool,
    has_mail: bool,
    ports: Ports,
    /// For companies that have none of their own.
    tiles: Option<Tiles>,
}

/// Those on which devices are heard.
#[derive(Serialize, ToSchema)]
struct Ports {
    teltonika: u16,
    jt808: u16,
    osmand: u16,
}

/// What the pages need before anybody has logged in.
#[utoipa::path(get, path = "/site", tag = "access", responses((status = 200, body = Site)))]
async fn get_site(Guest { app, desk, .. }: Guest) -> Answer<Json<Site>> {
    Ok(Json(Site {
        needs_setup: !desk.office.has_users()?,
        has_mail: app.couriers.mailer.is_some(),
        ports: Ports {
            teltonika: app.gateway.teltonika.port(),
            jt808: app.gateway.jt808.port(),
            osmand: app.gateway.osmand.port(),
        },
        tiles: app.setting.tiles.clone(),
    }))
}

fn actor(user: &User) -> Extension<Actor> {
    Extension(Actor {
        company: user.company_id.unwrap_or(NOBODY),
        name: user.email.clone(),
    })
}

fn welcome(Guest { app, desk, visitor }: &Guest, user: User) -> Answer<Response> {
    let token = desk
        .office
        .start_session(user.id, visitor.address, &visitor.browser)?;
    Ok((
        [(SET_COOKIE, cookie(&app.setting, Some(&token)))],
        actor(&user),
        Json(Me::of(user)),
    )
        .into_response())
}

#[derive(Deserialize, ToSchema)]
struct SetupInput {
    /// From the link that the service prints while it has no user.
    token: String,
    email: String,
    name: String,
    password: String,
    language: Option<Language>,
}

/// Make the first operator, and log in.
#[utoipa::path(post, path = "/setup", tag = "access", responses((status = 200, body = Me)))]
async fn set_up(guest: Guest, Json(input): Json<SetupInput>) -> Answer<Response> {
    let new = NewUser {
        company: NOBODY,
        email: &input.email,
        name: &input.name,
        role: Role::Operator,
        language: input.language.unwrap_or_default(),
    };
    welcome(
        &guest,
        guest
            .desk
            .office
            .add_first_user(&input.token, &new, &input.password)?,
    )
}

#[derive(Deserialize, ToSchema)]
struct LogInInput {
    email: String,
    password: String,
}

/// Log in, and get a session's cookie.
#[utoipa::path(post, path = "/session", tag = "access", responses((status = 200, body = Me)))]
async fn log_in(guest: Guest, Json(input): Json<LogInInput>) -> Answer<Response> {
    let office = &guest.desk.office;
    match office.check_password(&input.email, &input.password, guest.visitor.address) {
        Ok(user) => welcome(&guest, user),
        // What is no account's address may be a password in the wrong field, and stays out of the log.
        Err(error)
            if error
                .downcast_ref::<Refusal>()
                .is_some_and(|it| it.code == Code::WrongPassword) =>
        {
            Ok((
                office.find_user(&input.email)?.as_ref().map(actor),
                Failure(error),
            )
                .into_response())
        }
        Err(error) => Err(error.into()),
    }
}

/// It sets a password, once.
#[derive(Serialize, ToSchema)]
pub struct Link {
    url: String,
    end_time: Moment,
    /// Whether it is on its way to the user by mail.
    is_mailed: bool,
}

/// The mail goes on another thread, so that the time of an answer does not tell who has an account.
pub fn send_link(
    app: &Arc<App>,
    desk: &Desk,
    user: &User,
    maker: Option<&Caller>,
    lifetime: Millis,
) -> Result<Link> {
    let link = desk.office.make_link(Some(user.id), maker, lifetime)?;
    let (url, hours) = (
        app.setting.link(&format!("password/{}", link.token)),
        lifetime / HOUR,
    );
    if let Some(mailer) = app.couriers.mailer.clone() {
        let subject = user.language.pick([
            "Set your Fleet password",
            "Fleet のパスワード設定",
            "设置您的 Fleet 密码",
        ]);
        let text = user.language.pick([
            format!("This link sets your password. It works once, within {hours} h.\n\n{url}\n\nIf you did not expect it, there is nothing to do.\n"),
            format!("次のリンクからパスワードを設定できます。{hours}時間以内に1回だけ有効です。\n\n{url}\n\nお心当たりがない場合は、このメールを破棄してください。\n"),
            format!("请通过以下链接设置密码。该链接在{hours}小时内有效，仅可使用一次。\n\n{url}\n\n如非本人操作，请忽略此邮件。\n"),
        ]);
        let (app, to) = (app.clone(), user.email.clone());
        let send = move || {
            Ok(mailer
                .send(&to, subject, &text)
                .inspect_err(|error| log::warn!("cannot mail a link to {to}: {error}")))
        };
        tokio::spawn(async move { app.in_lane(Lane::Mail, send).await });
    }
    Ok(Link {
        url,
        end_time: Moment::at(link.end),
        is_mailed: app.couriers.mailer.is_some(),
    })
}

#[derive(Deserialize, ToSchema)]
struct PasswordResetInput {
    email: String,
}

/// Have a link mailed that sets a new password. The answer is the same whether or not there is such a user.
#[utoipa::path(post, path = "/password-resets", tag = "access", responses((status = 204)))]
async fn request_password_reset(
    Guest { app, desk, visitor }: Guest,
    Json(input): Json<PasswordResetInput>,
) -> Answer<Response> {
    desk.office
        .note_attempt(Purpose::Reset, &input.email, visitor.address)?;
    let user = desk
        .office
        .find_user(&input.email)?
        .filter(|_| app.couriers.mailer.is_some());
    user.as_ref()
        .map(|user| send_link(&app, &desk, user, None, HOUR))
        .transpose()?;
    Ok((StatusCode::NO_CONTENT, user.as_ref().map(actor), ()).into_response())
}

#[derive(Deserialize, ToSchema)]
struct PasswordInput {
    /// From a link.
    token: String,
    password: String,
}

/// Use a link: set the password, end the user's sessions, and log in.
#[utoipa::path(post, path = "/password", tag = "access", responses((status = 200, body = Me)))]
async fn set_password(guest: Guest, Json(input): Json<PasswordInput>) -> Answer<Response> {
    welcome(
        &guest,
        guest.desk.office.use_link(&input.token, &input.password)?,
    )
}
