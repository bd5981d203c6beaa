//! Who drives which vehicle when. A change has the records of its time worked out again.

use anyhow::Result;
use axum::Json;
use axum::extract::Query;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::selection::{Crew, Days};
use super::things::current;
use crate::master::{self, NOBODY, When};
use crate::office::Role;
use crate::refusal::insist;
use crate::time::{ALWAYS, Moment, now};
use crate::web::answer::{Answer, Created, Noted, Removed};
use crate::web::catalogue::Routes;
use crate::web::paging::{Page, Paging};
use crate::web::tenant::{Ref, Tenant};
use serde_json::json;

pub fn add(routes: Routes) -> Routes {
    routes
        .company(Role::ReadOnly, routes!(list_shifts))
        .company(Role::Dispatcher, routes!(create_shift))
        .company(Role::Dispatcher, routes!(update_shift, remove_shift))
}

#[derive(Deserialize, ToSchema)]
struct ShiftInput {
    #[schema(value_type = u32)]
    vehicle_id: Ref<master::Vehicle>,
    #[schema(value_type = u32)]
    driver_id: Ref<master::Driver>,
    /// With an offset, or else by the company's clock.
    #[schema(value_type = String, example = "2027-03-01T08:00")]
    start_time: When,
    /// The vehicle's next shift ends it too.
    #[schema(value_type = Option<String>, example = "2027-03-01T17:00")]
    end_time: Option<When>,
}

#[derive(Serialize, ToSchema)]
struct Shift {
    id: u32,
    vehicle_id: u32,
    vehicle: String,
    driver_id: u32,
    driver: String,
    start_time: Moment,
    end_time: Option<Moment>,
}

fn show(tenant: &Tenant, it: master::Shift) -> Result<Shift> {
    let (store, name) = (
        tenant.desk.store.view(),
        master::Shift::name(it.vehicle, it.start_time),
    );
    Ok(Shift {
        id: store.require::<master::Shift>(tenant.company(), &name)?,
        vehicle_id: it.vehicle,
        vehicle: store.name_of(it.vehicle)?.unwrap_or_default(),
        driver_id: it.driver,
        driver: store.name_of(it.driver)?.unwrap_or_default(),
        start_time: Moment::at(it.start_time),
        end_time: it.end_time.map(Moment::at),
    })
}

fn insert(tenant: &Tenant, input: &ShiftInput) -> Result<Shift> {
    let (store, company) = (tenant.desk.store.view(), tenant.company());
    let calendar = store.calendar(company)?;
    let shift = master::Shift {
        vehicle: tenant.own(input.vehicle_id)?,
        driver: tenant.own(input.driver_id)?,
        start_time: input.start_time.by(&calendar)?,
        end_time: input.end_time.map(|it| it.by(&calendar)).transpose()?,
    };
    let twin = store.find::<master::Shift>(
        company,
        &master::Shift::name(shift.vehicle, shift.start_time),
    )?;
    let is_free = store
        .version::<master::Shift>(twin.unwrap_or(NOBODY), now())?
        .is_none();
    insist!(
        is_free,
        InUse,
        "the vehicle has another shift with this start"
    );
    store.set_shift(company, &shift)?;
    show(tenant, shift)
}

fn take_back(tenant: &Tenant) -> Result<Shift> {
    let store = tenant.desk.store.view();
    let (_, name, shift) = current(&store, tenant.subject::<master::Shift>()?)?;
    store.remove::<master::Shift>(tenant.company(), &name, Some(ALWAYS))?;
    show(tenant, shift)
}

/// The shifts that are in force at any time of some days, by their starts.
#[utoipa::path(get, path = "/shifts", tag = "master data", params(Days, Crew, Paging), responses((status = 200, body = Page<Shift>)))]
async fn list_shifts(
    tenant: Tenant,
    Query(days): Query<Days>,
    Query(crew): Query<Crew>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<Shift>>> {
    let filter = days.filter(&tenant, crew)?;
    let is_wanted = |it: &&master::Shift| {
        [NOBODY, it.vehicle].contains(&filter.vehicle)
            && [NOBODY, it.driver].contains(&filter.driver)
    };
    let all = tenant.app.master(|master| {
        master
            .shifts_of(filter.company, filter.times())
            .filter(is_wanted)
            .cloned()
            .collect()
    })?;
    Ok(Json(
        paging
            .of_all(all, |it| (it.start_time, it.vehicle))?
            .try_map(|it| show(&tenant, it))?,
    ))
}

/// Add a shift.
#[utoipa::path(post, path = "/shifts", tag = "master data", responses((status = 201, body = Shift)))]
async fn create_shift(
    tenant: Tenant,
    Json(input): Json<ShiftInput>,
) -> Answer<Noted<Created<Shift>>> {
    let shift = tenant.desk.store.edit(|_| insert(&tenant, &input))?;
    Ok(Noted(json!(shift), Created(shift)))
}

/// Replace a shift. With another vehicle or start, it gets another id.
#[utoipa::path(put, path = "/shifts/{shift}", tag = "master data", responses((status = 200, body = Shift)))]
async fn update_shift(tenant: Tenant, Json(input): Json<ShiftInput>) -> Answer<Noted<Json<Shift>>> {
    let shift = tenant
        .desk
        .store
        .edit(|_| take_back(&tenant).and_then(|_| insert(&tenant, &input)))?;
    Ok(Noted(json!(shift), Json(shift)))
}

/// Take back a shift, as if it had never been.
#[utoipa::path(delete, path = "/shifts/{shift}", tag = "master data", responses((status = 204)))]
async fn remove_shift(tenant: Tenant) -> Answer<Removed> {
    let Shift {
        vehicle,
        driver,
        start_time,
        ..
    } = tenant.desk.store.edit(|_| take_back(&tenant))?;
    Ok(Removed(format!("{vehicle}, {driver}, {}", start_time.0)))
}
