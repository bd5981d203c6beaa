//! How drivers are doing: summaries with their scores, trends, and driving time left.

use axum::Json;
use axum::extract::Query;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::selection::{Crew, Days};
use super::things::current;
use crate::analysis;
use crate::master::{Driver, DrivingRules, Id};
use crate::office::Role;
use crate::records::{Counts, Filter, Subject, Summary, TrendPoint, TrendStep};
use crate::time::{NEVER, SECOND, now};
use crate::web::answer::Answer;
use crate::web::catalogue::Routes;
use crate::web::paging::{Page, Paging};
use crate::web::tenant::{Ref, Tenant};

pub fn add(routes: Routes) -> Routes {
    routes
        .company(Role::ReadOnly, routes!(list_summaries))
        .company(Role::ReadOnly, routes!(get_driver_summary))
        .company(Role::ReadOnly, routes!(list_driver_trend))
        .company(Role::ReadOnly, routes!(list_time_left))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Grouping {
    by: Subject,
}

/// Sums, scores and ranks over some days, by name.
#[utoipa::path(get, path = "/summaries", tag = "drivers", params(Grouping, Days, Paging), responses((status = 200, body = Page<Summary>)))]
async fn list_summaries(
    tenant: Tenant,
    Query(Grouping { by }): Query<Grouping>,
    Query(days): Query<Days>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<Summary>>> {
    let all = tenant
        .reports()?
        .summaries(by, &days.filter(&tenant, Crew::default())?)?;
    Ok(Json(paging.of_all(all, |it| it.name.clone())?))
}

/// A driver's sums and score over some days, and the rank among all drivers.
#[utoipa::path(get, path = "/drivers/{driver}/summary", tag = "drivers", params(Days), responses((status = 200, body = Summary)))]
async fn get_driver_summary(tenant: Tenant, Query(days): Query<Days>) -> Answer<Json<Summary>> {
    let driver = tenant.subject::<Driver>()?;
    let all = tenant
        .reports()?
        .summaries(Subject::Driver, &days.filter(&tenant, Crew::default())?)?;
    let name = tenant.desk.store.view().name_of(driver)?;
    let none = || Summary {
        id: Some(driver),
        name,
        score: Counts::default().score(0),
        ..Summary::default()
    };
    Ok(Json(
        all.into_iter()
            .find(|it| it.id == Some(driver))
            .unwrap_or_else(none),
    ))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Steps {
    by: TrendStep,
}

/// A driver's score for each day or week that has records.
#[utoipa::path(get, path = "/drivers/{driver}/trend", tag = "drivers", params(Steps, Days, Paging), responses((status = 200, body = Page<TrendPoint>)))]
async fn list_driver_trend(
    tenant: Tenant,
    Query(Steps { by }): Query<Steps>,
    Query(days): Query<Days>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<TrendPoint>>> {
    let filter = Filter {
        driver: tenant.subject::<Driver>()?,
        ..days.filter(&tenant, Crew::default())?
    };
    Ok(Json(
        paging.of_all(tenant.reports()?.trend(by, &filter)?, |it| it.date.clone())?,
    ))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Only {
    #[param(value_type = Option<u32>)]
    driver_id: Option<Ref<Driver>>,
}

/// Less than 0 is over the limit.
#[derive(Serialize, ToSchema)]
struct TimeLeft {
    driver_id: u32,
    driver: String,
    rules: DrivingRules,
    is_driving: bool,
    until_break_s: i64,
    /// Without the extensions that some days may have.
    today_s: i64,
}

/// How long drivers may drive on, the least first. It has those who have driven under some rules in the last 3 days.
#[utoipa::path(get, path = "/time-left", tag = "drivers", params(Only, Paging), responses((status = 200, body = Page<TimeLeft>)))]
async fn list_time_left(
    tenant: Tenant,
    Query(only): Query<Only>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<TimeLeft>>> {
    let (store, now) = (tenant.desk.store.view(), now());
    let drivers = match only.driver_id {
        Some(driver) => vec![current(&store, tenant.own(driver)?)?],
        None => store.list::<Driver>(tenant.company(), now)?,
    };
    let (ids, starts) = (
        drivers.iter().map(|it| it.0),
        now - analysis::TimeLeft::LOOKS_BACK..NEVER,
    );
    let stints = tenant.history()?.stints_of_drivers(ids, starts)?;
    let left = |((driver_id, driver, _), stints): ((Id, String, Driver), Vec<_>)| {
        analysis::time_left(&stints, now).map(|it| TimeLeft {
            driver_id,
            driver,
            rules: it.rules,
            is_driving: it.is_driving,
            until_break_s: it.until_break / SECOND,
            today_s: it.today / SECOND,
        })
    };
    let all = drivers.into_iter().zip(stints).filter_map(left).collect();
    Ok(Json(
        paging.of_all(all, |it| (it.until_break_s, it.driver_id))?,
    ))
}
