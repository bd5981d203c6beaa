//! What has happened: violations, work sheets, and a vehicle's day.

use anyhow::{Context, Result};
use axum::Json;
use axum::extract::Query;
use jiff::civil;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::selection::{Crew, Days};
use crate::master::Vehicle;
use crate::office::Role;
use crate::records::{Filter, Violation, Visit, Which, WorkSheet};
use crate::refusal::Code;
use crate::time::Moment;
use crate::web::answer::Answer;
use crate::web::catalogue::Routes;
use crate::web::paging::{Page, Paging};
use crate::web::tenant::Tenant;

pub fn add(routes: Routes) -> Routes {
    routes
        .company(Role::ReadOnly, routes!(list_violations))
        .company(Role::ReadOnly, routes!(list_work_sheets))
        .company(Role::ReadOnly, routes!(get_day))
        .company(Role::ReadOnly, routes!(get_track))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Search {
    /// The first working day.
    #[param(value_type = Option<String>, format = Date)]
    from: Option<civil::Date>,
    /// The last.
    #[param(value_type = Option<String>, format = Date)]
    to: Option<civil::Date>,
    kind: Option<String>,
    /// Whether those that have been withdrawn are wanted too.
    withdrawn: Option<bool>,
}

/// Violations, the newest first.
#[utoipa::path(get, path = "/violations", tag = "records", params(Search, Crew, Paging), responses((status = 200, body = Page<Violation>)))]
async fn list_violations(
    tenant: Tenant,
    Query(search): Query<Search>,
    Query(crew): Query<Crew>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<Violation>>> {
    let filter = Filter {
        from: search.from,
        to: search.to,
        ..crew.filter(&tenant)?
    };
    let which = Which {
        kind: search.kind.as_deref(),
        withdrawn_too: search.withdrawn.unwrap_or(false),
    };
    let rows =
        tenant
            .reports()?
            .violations(&filter, which, paging.after()?.as_ref(), paging.wanted()?)?;
    Ok(Json(paging.page(rows, Violation::key)?))
}

/// Work sheets, by date.
#[utoipa::path(get, path = "/work-sheets", tag = "records", params(Days, Crew, Paging), responses((status = 200, body = Page<WorkSheet>)))]
async fn list_work_sheets(
    tenant: Tenant,
    Query(days): Query<Days>,
    Query(crew): Query<Crew>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<WorkSheet>>> {
    let sheets = tenant.reports()?.work_sheets(
        &days.filter(&tenant, crew)?,
        paging.after()?.as_ref(),
        paging.wanted()?,
    )?;
    Ok(Json(paging.page(sheets, WorkSheet::key)?))
}

/// For the vehicle and the date of the path.
fn day(tenant: &Tenant) -> Result<Filter> {
    let date = tenant
        .word("date")?
        .parse()
        .map_err(|_| Code::Invalid.because("a date is such as 2027-03-01"))?;
    let filter = Days {
        from: date,
        to: date,
    }
    .filter(tenant, Crew::default())?;
    Ok(Filter {
        vehicle: tenant.subject::<Vehicle>()?,
        ..filter
    })
}

#[derive(Serialize, ToSchema)]
struct Day {
    /// Of the working day.
    start_time: Moment,
    end_time: Moment,
    /// One for each driver.
    sheets: Vec<WorkSheet>,
    violations: Vec<Violation>,
    visits: Vec<Visit>,
}

/// A vehicle's working day. Each list is in the order of time.
#[utoipa::path(get, path = "/vehicles/{vehicle}/days/{date}", tag = "records", params(("date" = String, Path, format = Date)), responses((status = 200, body = Day)))]
async fn get_day(tenant: Tenant) -> Answer<Json<Day>> {
    let (filter, reports) = (day(&tenant)?, tenant.reports()?);
    let mut day = reports.at_once(|| {
        Ok(Day {
            start_time: Moment::at(filter.times().start),
            end_time: Moment::at(filter.times().end),
            sheets: reports.work_sheets(&filter, None, usize::MAX)?,
            violations: reports.violations(&filter, Which::default(), None, usize::MAX)?,
            visits: reports.visits(&filter)?,
        })
    })?;
    day.sheets.sort_by_key(|it| it.start_time);
    day.violations.reverse();
    Ok(Json(day))
}

/// Each list has an item for each fix.
#[derive(Serialize, ToSchema)]
struct Track {
    /// In milliseconds since 1970.
    time: Vec<i64>,
    lat: Vec<Option<f64>>,
    lon: Vec<Option<f64>>,
    speed_kmh: Vec<Option<f64>>,
    rpm: Vec<Option<u16>>,
    /// From the day's first fix.
    distance_km: Vec<f64>,
}

/// The route and the tachograph of a vehicle's working day. It is up to a minute behind.
#[utoipa::path(get, path = "/vehicles/{vehicle}/days/{date}/track", tag = "records", params(("date" = String, Path, format = Date)), responses((status = 200, body = Track)))]
async fn get_track(tenant: Tenant) -> Answer<Json<Track>> {
    let filter = day(&tenant)?;
    let profile = tenant
        .app
        .master(|master| master.profile(filter.vehicle))?
        .context("the master data lacks the vehicle")?;
    let points = tenant
        .history()?
        .tachograph(filter.vehicle, &profile, &filter.times())?;
    let (time, lat, lon, speed_kmh, rpm, distance_km) = points
        .iter()
        .map(|it| {
            (
                it.time.millis(),
                it.lat,
                it.lon,
                it.speed_kmh,
                it.rpm,
                it.distance_km,
            )
        })
        .collect();
    Ok(Json(Track {
        time,
        lat,
        lon,
        speed_kmh,
        rpm,
        distance_km,
    }))
}
