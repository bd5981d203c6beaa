//! A company's webhooks, and the recipients of its warnings by mail.

use anyhow::Result;
use axum::Json;
use axum::extract::Query;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::alerts::Message;
use crate::language::Language;
use crate::master::Id;
use crate::office::{Channel, DeliveryFailure, Role, Subscriber, Subscription};
use crate::refusal::Code;
use crate::time::Moment;
use crate::web::answer::{Answer, Created, Removed};
use crate::web::app::Desk;
use crate::web::catalogue::Routes;
use crate::web::paging::{Page, Paging};
use crate::web::tenant::{Owned, Tenant};

const MOST_COUNTED: u32 = 100_000;

pub fn add(routes: Routes) -> Routes {
    routes
        .company(Role::Admin, routes!(list_webhooks, create_webhook))
        .company(Role::Admin, routes!(update_webhook, remove_webhook))
        .company(Role::Admin, routes!(test_webhook))
        .company(Role::Admin, routes!(list_recipients, create_recipient))
        .company(Role::Admin, routes!(update_recipient, remove_recipient))
        .company(Role::Admin, routes!(test_recipient))
}

#[derive(Deserialize, ToSchema)]
struct WebhookInput {
    /// `https` or `http`. It must not lead into a private network, unless the operator allows that.
    url: String,
    /// Kinds of violation. By default, and if it is empty, all.
    kinds: Option<Vec<String>>,
}

#[derive(Serialize, ToSchema)]
struct Webhook {
    id: u32,
    url: String,
    kinds: Vec<String>,
    delivered_time: Option<Moment>,
    failure: Option<DeliveryFailure>,
    /// Changes that it has yet to get, counted up to 100,000.
    waiting: u32,
}

#[derive(Serialize, ToSchema)]
struct NewWebhook {
    webhook: Webhook,
    /// Verifies its requests, as the Standard Webhooks specification says. It is shown only this once.
    secret: String,
}

#[derive(Deserialize, ToSchema)]
struct RecipientInput {
    #[schema(example = "safety@example.com")]
    email: String,
    language: Language,
    /// Kinds of violation. By default, and if it is empty, all.
    kinds: Option<Vec<String>>,
}

#[derive(Serialize, ToSchema)]
struct Recipient {
    id: u32,
    email: String,
    language: Language,
    kinds: Vec<String>,
    delivered_time: Option<Moment>,
    failure: Option<DeliveryFailure>,
}

#[derive(Serialize, ToSchema)]
struct Trial {
    is_delivered: bool,
    cause: Option<String>,
}

impl Owned for Webhook {
    const NAME: &str = "webhook";

    fn owner(desk: &Desk, id: Id) -> Result<Option<Id>> {
        desk.office.company_of("webhooks", id)
    }
}

impl Owned for Recipient {
    const NAME: &str = "recipient";

    fn owner(desk: &Desk, id: Id) -> Result<Option<Id>> {
        desk.office.company_of("recipients", id)
    }
}

impl WebhookInput {
    fn checked(self, tenant: &Tenant) -> Result<Subscription> {
        let url = self.url.trim();
        tenant
            .app
            .couriers
            .webhooks
            .check_url(url)
            .map_err(|cause| Code::Invalid.because(cause))?;
        Ok(Subscription {
            address: url.into(),
            kinds: self.kinds.unwrap_or_default(),
            language: Language::default(),
        })
    }
}

impl RecipientInput {
    fn checked(self) -> Result<Subscription> {
        let email = self.email.trim();
        fleet_notices::check_address(email).map_err(|cause| Code::Invalid.because(cause))?;
        Ok(Subscription {
            address: email.into(),
            kinds: self.kinds.unwrap_or_default(),
            language: self.language,
        })
    }
}

impl Webhook {
    fn of(it: Subscriber, tenant: &Tenant) -> Result<Self> {
        let (failure, waiting) = (
            it.failure(),
            tenant.reports()?.count_waiting(&it, MOST_COUNTED)?,
        );
        let Subscription {
            address: url,
            kinds,
            ..
        } = it.subscription;
        Ok(Self {
            id: it.id,
            url,
            kinds,
            delivered_time: it.delivered_time,
            failure,
            waiting,
        })
    }
}

impl From<Subscriber> for Recipient {
    fn from(it: Subscriber) -> Self {
        let failure = it.failure();
        let Subscription {
            address: email,
            kinds,
            language,
        } = it.subscription;
        Self {
            id: it.id,
            email,
            language,
            kinds,
            delivered_time: it.delivered_time,
            failure,
        }
    }
}

fn list(tenant: &Tenant, channel: Channel, paging: &Paging) -> Result<Page<Subscriber>> {
    paging.of_all(
        tenant.desk.office.subscribers(tenant.company(), channel)?,
        |it| it.id,
    )
}

fn subscribe(tenant: &Tenant, channel: Channel, new: &Subscription) -> Result<Subscriber> {
    let present = tenant.reports()?.latest_serial()?;
    tenant
        .desk
        .office
        .add_subscriber(tenant.company(), channel, new, present)
}

fn remove<T: Owned>(tenant: &Tenant) -> Answer<Removed> {
    Ok(Removed(
        tenant
            .desk
            .office
            .remove_subscriber(tenant.subject::<T>()?)?
            .subscription
            .address,
    ))
}

fn try_out<T: Owned>(tenant: &Tenant) -> Answer<Json<Trial>> {
    let to = tenant.desk.office.subscriber(tenant.subject::<T>()?)?;
    tenant.desk.office.note_trial(tenant.company())?;
    let company_name = tenant
        .desk
        .store
        .view()
        .name_of(tenant.company())?
        .unwrap_or_default();
    let outcome = tenant
        .app
        .couriers
        .send(&to, &Message::trial(&to, &company_name)?);
    Ok(Json(Trial {
        is_delivered: outcome.is_ok(),
        cause: outcome.err().map(|it| it.to_string()),
    }))
}

/// The company's webhooks, the oldest first.
#[utoipa::path(get, path = "/webhooks", tag = "alerts", params(Paging), responses((status = 200, body = Page<Webhook>)))]
async fn list_webhooks(
    tenant: Tenant,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<Webhook>>> {
    Ok(Json(
        list(&tenant, Channel::Webhook, &paging)?.try_map(|it| Webhook::of(it, &tenant))?,
    ))
}

/// Add a webhook, which gets each change to a violation from now on. A company can have 10.
#[utoipa::path(post, path = "/webhooks", tag = "alerts", responses((status = 201, body = NewWebhook)))]
async fn create_webhook(
    tenant: Tenant,
    Json(input): Json<WebhookInput>,
) -> Answer<Created<NewWebhook>> {
    let added = subscribe(&tenant, Channel::Webhook, &input.checked(&tenant)?)?;
    Ok(Created(NewWebhook {
        secret: added.key()?.reveal(),
        webhook: Webhook::of(added, &tenant)?,
    }))
}

/// Change a webhook. It keeps its secret and what is waiting, which is tried again at once.
#[utoipa::path(put, path = "/webhooks/{webhook}", tag = "alerts", responses((status = 200, body = Webhook)))]
async fn update_webhook(tenant: Tenant, Json(input): Json<WebhookInput>) -> Answer<Json<Webhook>> {
    let changed = tenant
        .desk
        .office
        .change_subscriber(tenant.subject::<Webhook>()?, &input.checked(&tenant)?)?;
    Ok(Json(Webhook::of(changed, &tenant)?))
}

/// Remove a webhook.
#[utoipa::path(delete, path = "/webhooks/{webhook}", tag = "alerts", responses((status = 204)))]
async fn remove_webhook(tenant: Tenant) -> Answer<Removed> {
    remove::<Webhook>(&tenant)
}

/// Send a signed request of the type `webhook.test`, and wait for its answer.
#[utoipa::path(post, path = "/webhooks/{webhook}/test", tag = "alerts", responses((status = 200, body = Trial)))]
async fn test_webhook(tenant: Tenant) -> Answer<Json<Trial>> {
    try_out::<Webhook>(&tenant)
}

/// Those who get the company's warnings by mail, the oldest first.
#[utoipa::path(get, path = "/recipients", tag = "alerts", params(Paging), responses((status = 200, body = Page<Recipient>)))]
async fn list_recipients(
    tenant: Tenant,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<Recipient>>> {
    Ok(Json(
        list(&tenant, Channel::Mail, &paging)?.try_map(|it| Ok(it.into()))?,
    ))
}

/// Add a recipient, who gets warnings from now on. A company can have 50.
#[utoipa::path(post, path = "/recipients", tag = "alerts", responses((status = 201, body = Recipient)))]
async fn create_recipient(
    tenant: Tenant,
    Json(input): Json<RecipientInput>,
) -> Answer<Created<Recipient>> {
    Ok(Created(
        subscribe(&tenant, Channel::Mail, &input.checked()?)?.into(),
    ))
}

/// Change a recipient.
#[utoipa::path(put, path = "/recipients/{recipient}", tag = "alerts", responses((status = 200, body = Recipient)))]
async fn update_recipient(
    tenant: Tenant,
    Json(input): Json<RecipientInput>,
) -> Answer<Json<Recipient>> {
    Ok(Json(
        tenant
            .desk
            .office
            .change_subscriber(tenant.subject::<Recipient>()?, &input.checked()?)?
            .into(),
    ))
}

/// Remove a recipient.
#[utoipa::path(delete, path = "/recipients/{recipient}", tag = "alerts", responses((status = 204)))]
async fn remove_recipient(tenant: Tenant) -> Answer<Removed> {
    remove::<Recipient>(&tenant)
}

/// Send a test mail, and wait until the mail server has taken it.
#[utoipa::path(post, path = "/recipients/{recipient}/test", tag = "alerts", responses((status = 200, body = Trial)))]
async fn test_recipient(tenant: Tenant) -> Answer<Json<Trial>> {
    try_out::<Recipient>(&tenant)
}
