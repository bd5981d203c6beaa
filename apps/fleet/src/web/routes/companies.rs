//! Companies, and their settings.

use anyhow::Result;
use axum::Json;
use axum::extract::Query;
use jiff::civil;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::difference::Difference;
use super::selection::Since;
use super::things::current;
use crate::master::{self, Calendar, Id, NOBODY, Thresholds, Tiles};
use crate::office::Role;
use crate::refusal::insist;
use crate::time::now;
use crate::web::answer::{Answer, Created};
use crate::web::catalogue::Routes;
use crate::web::paging::{Page, Paging};
use crate::web::tenant::Tenant;

pub fn add(routes: Routes) -> Routes {
    routes
        .general(Role::ReadOnly, routes!(list_companies))
        .general(Role::Operator, routes!(create_company))
        .company(Role::ReadOnly, routes!(get_company))
        .company(Role::Admin, routes!(update_company))
}

#[derive(Deserialize, ToSchema)]
struct CompanyInput {
    name: String,
    #[serde(with = "fleet_protocols::time_zone_text")]
    #[schema(value_type = String, example = "Asia/Tokyo")]
    time_zone: TimeZone,
    /// When its working day starts.
    #[schema(value_type = String, example = "04:00")]
    day_start: civil::Time,
    thresholds: Option<Thresholds>,
    tiles: Option<Tiles>,
    /// Fixes and records are removed after so many days. By default they are kept for good.
    #[schema(minimum = 31)]
    keep_days: Option<u32>,
}

#[derive(Serialize, ToSchema)]
struct Company {
    id: u32,
    name: String,
    #[serde(with = "fleet_protocols::time_zone_text")]
    #[schema(value_type = String)]
    time_zone: TimeZone,
    day_start: String,
    /// The present working day.
    #[schema(format = Date)]
    today: String,
    thresholds: Thresholds,
    /// What applies where none is set.
    default_thresholds: Thresholds,
    tiles: Option<Tiles>,
    keep_days: Option<u32>,
}

impl Company {
    fn new((id, name, it): (Id, String, master::Company)) -> Self {
        Self {
            id,
            name,
            today: it.calendar.day_of(now()).0.to_string(),
            day_start: it.calendar.day_start.strftime("%H:%M").to_string(),
            time_zone: it.calendar.time_zone,
            thresholds: it.thresholds,
            default_thresholds: Thresholds::defaults(),
            tiles: it.tiles,
            keep_days: it.keep_days,
        }
    }
}

impl CompanyInput {
    fn apply(&self, company: &mut master::Company) -> Result<()> {
        company.calendar = Calendar {
            time_zone: self.time_zone.clone(),
            day_start: self.day_start,
        };
        company.thresholds = self.thresholds.clone().unwrap_or_default();
        (company.tiles, company.keep_days) = (self.tiles.clone(), self.keep_days);
        Ok(())
    }
}

/// One's own company, or for an operator all, by name.
#[utoipa::path(get, path = "/companies", tag = "companies", params(Paging), responses((status = 200, body = Page<Company>)))]
async fn list_companies(
    tenant: Tenant,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<Company>>> {
    let store = tenant.desk.store.view();
    let companies = match tenant.caller.role {
        Role::Operator => store.list(NOBODY, now())?,
        _ => vec![current(&store, tenant.company())?],
    };
    Ok(Json(paging.of_all(
        companies.into_iter().map(Company::new).collect(),
        |it| it.name.clone(),
    )?))
}

/// Add a company.
#[utoipa::path(post, path = "/companies", tag = "operators", responses((status = 201, body = Company)))]
async fn create_company(
    tenant: Tenant,
    Json(input): Json<CompanyInput>,
) -> Answer<Created<Company>> {
    let made = tenant.desk.store.edit(|store| {
        let is_free = store
            .find::<master::Company>(NOBODY, &input.name)?
            .is_none();
        insist!(
            is_free,
            NameTaken,
            "there is another company `{}`",
            input.name
        );
        current(
            store,
            store.set(NOBODY, &input.name, None, |it| input.apply(it))?,
        )
    });
    Ok(Created(Company::new(made?)))
}

/// The company's settings.
#[utoipa::path(get, path = "/", tag = "companies", responses((status = 200, body = Company)))]
async fn get_company(tenant: Tenant) -> Answer<Json<Company>> {
    Ok(Json(Company::new(current(
        &tenant.desk.store.view(),
        tenant.company(),
    )?)))
}

/// Replace the company's settings.
#[utoipa::path(put, path = "/", tag = "companies", params(Since), responses((status = 200, body = Company)))]
async fn update_company(
    tenant: Tenant,
    Query(since): Query<Since>,
    Json(input): Json<CompanyInput>,
) -> Answer<Json<Company>> {
    let changed = tenant.desk.store.edit(|store| {
        store.rename::<master::Company>(NOBODY, tenant.company(), &input.name)?;
        let (.., old) = current::<master::Company>(store, tenant.company())?;
        let mut new = old.clone();
        input.apply(&mut new)?;
        let difference = Difference::between(&old, &new)?;
        let change = |it: &mut master::Company| {
            // If nothing is new, it is the thresholds that are to hold from earlier.
            if old == new {
                it.thresholds.clone_from(&new.thresholds);
            }
            difference.apply(it)
        };
        current(
            store,
            store.set(NOBODY, &input.name, since.time(&tenant)?, change)?,
        )
    });
    Ok(Json(Company::new(changed?)))
}
