//! Files to fill in and send back.

use anyhow::Result;
use axum::extract::Query;
use fleet_sheets::{Cell, Column, Field, Style, Writer};
use utoipa_axum::routes;

use super::{drivers, shifts, vehicles};
use crate::office::Role;
use crate::web::answer::Answer;
use crate::web::catalogue::Routes;
use crate::web::routes::spreadsheets::download::{Download, FileBytes, Wish};
use crate::web::tenant::Tenant;

pub fn add(routes: Routes) -> Routes {
    routes
        .company(Role::Admin, routes!(get_vehicles_template))
        .company(Role::Admin, routes!(get_drivers_template))
        .company(Role::Dispatcher, routes!(get_shifts_template))
}

/// The company's vehicles, as a spreadsheet that can be changed and imported.
#[utoipa::path(get, path = "/imports/vehicles/template", tag = "spreadsheets", params(Wish), responses((status = 200, body = FileBytes, content_type = "*/*")))]
async fn get_vehicles_template(tenant: Tenant, Query(wish): Query<Wish>) -> Answer<Download> {
    let rows = vehicles::present(&tenant.desk.store.view(), tenant.company())?;
    Ok(template(
        wish,
        ["Vehicles", "車両", "车辆"],
        vehicles::FIELDS,
        vehicles::STYLES,
        rows,
    )?)
}

/// The company's drivers, as a spreadsheet that can be changed and imported.
#[utoipa::path(get, path = "/imports/drivers/template", tag = "spreadsheets", params(Wish), responses((status = 200, body = FileBytes, content_type = "*/*")))]
async fn get_drivers_template(tenant: Tenant, Query(wish): Query<Wish>) -> Answer<Download> {
    let rows = drivers::present(&tenant.desk.store.view(), tenant.company())?;
    Ok(template(
        wish,
        ["Drivers", "運転者", "驾驶员"],
        drivers::FIELDS,
        drivers::STYLES,
        rows,
    )?)
}

/// A spreadsheet with the headings for shifts.
#[utoipa::path(get, path = "/imports/shifts/template", tag = "spreadsheets", params(Wish), responses((status = 200, body = FileBytes, content_type = "*/*")))]
async fn get_shifts_template(Query(wish): Query<Wish>) -> Answer<Download> {
    Ok(template(
        wish,
        ["Shifts", "乗務割", "排班"],
        shifts::FIELDS,
        shifts::STYLES,
        Vec::new(),
    )?)
}

fn template(
    wish: Wish,
    title: [&str; 3],
    fields: &[Field],
    styles: &[Style],
    rows: Vec<Vec<Cell>>,
) -> Result<Download> {
    let (title, format) = (wish.language.pick(title), wish.format());
    let column = |(field, &style): (&Field, _)| Column {
        heading: field.names[wish.language.pick([0, 1, 2])],
        style,
    };
    let mut file = Writer::new(
        format,
        title,
        &Vec::from_iter(fields.iter().zip(styles).map(column)),
    )?;
    rows.into_iter().try_for_each(|row| file.push(row))?;
    Ok(Download {
        name: title.into(),
        format,
        bytes: FileBytes(file.finish()?),
    })
}
