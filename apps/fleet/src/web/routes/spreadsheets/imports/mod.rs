//! Vehicles, drivers and shifts from a spreadsheet: all of its rows, or none.

mod drivers;
mod names;
mod problem;
mod run;
mod shifts;
mod templates;
mod vehicles;

use anyhow::{Result, bail};
use axum::Json;
use axum::body::Bytes;
use axum::extract::Query;
use fleet_sheets::{DateOrder, Error, Field};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::download::FileBytes;
use crate::language::Language;
use crate::office::Role;
use crate::refusal::Code;
use crate::web::answer::{Answer, Noted};
use crate::web::catalogue::Routes;
use crate::web::tenant::Tenant;
use problem::Problem;
use run::{ImportOutcome, Run};

type Outcome = Answer<Noted<Json<ImportOutcome>>>;

pub fn add(routes: Routes) -> Routes {
    templates::add(routes)
        .company(Role::Admin, routes!(import_vehicles))
        .company(Role::Admin, routes!(import_drivers))
        .company(Role::Dispatcher, routes!(import_shifts))
}

/// The first three headings are the template's, in English, Japanese and Chinese.
const fn required(names: &'static [&'static str]) -> Field {
    Field {
        names,
        is_required: true,
    }
}

const fn optional(names: &'static [&'static str]) -> Field {
    Field {
        names,
        is_required: false,
    }
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
struct Options {
    /// Only says what it would do.
    check: bool,
    /// Of a CSV file with no byte-order mark.
    #[param(inline)]
    encoding: Encoding,
    /// How to read a date such as 01/02/2027, which is otherwise an error.
    #[param(inline)]
    date_order: Option<Order>,
    /// Of the errors' messages.
    #[param(inline)]
    language: Language,
}

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Encoding {
    #[default]
    #[serde(rename = "utf-8")]
    Utf8,
    ShiftJis,
    Gb18030,
    #[serde(rename = "windows-1252")]
    Windows1252,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Order {
    Ymd,
    Dmy,
    Mdy,
}

/// Add and change vehicles from an XLSX, XLS, ODS or CSV file, with their groups, classes and devices.
#[utoipa::path(post, path = "/imports/vehicles", tag = "spreadsheets", params(Options), request_body(content = FileBytes, content_type = "application/octet-stream"), responses((status = 200, body = ImportOutcome)))]
async fn import_vehicles(tenant: Tenant, Query(options): Query<Options>, file: Bytes) -> Outcome {
    import(&tenant, &options, &file, vehicles::FIELDS, vehicles::import)
}

/// Add and change drivers from such a file, with their badges.
#[utoipa::path(post, path = "/imports/drivers", tag = "spreadsheets", params(Options), request_body(content = FileBytes, content_type = "application/octet-stream"), responses((status = 200, body = ImportOutcome)))]
async fn import_drivers(tenant: Tenant, Query(options): Query<Options>, file: Bytes) -> Outcome {
    import(&tenant, &options, &file, drivers::FIELDS, drivers::import)
}

/// Add and change shifts from such a file.
#[utoipa::path(post, path = "/imports/shifts", tag = "spreadsheets", params(Options), request_body(content = FileBytes, content_type = "application/octet-stream"), responses((status = 200, body = ImportOutcome)))]
async fn import_shifts(tenant: Tenant, Query(options): Query<Options>, file: Bytes) -> Outcome {
    let order = options.date_order.map(|order| match order {
        Order::Ymd => DateOrder::Ymd,
        Order::Dmy => DateOrder::Dmy,
        Order::Mdy => DateOrder::Mdy,
    });
    import(&tenant, &options, &file, shifts::FIELDS, |run| {
        shifts::import(run, order)
    })
}

fn import(
    tenant: &Tenant,
    options: &Options,
    file: &[u8],
    fields: &[Field],
    apply: impl FnOnce(&mut Run<'_>) -> Result<()>,
) -> Outcome {
    let outcome = run(tenant, options, file, fields, apply)?;
    let details = serde_json::json!({"is_applied": outcome.is_applied, "added": outcome.added, "changed": outcome.changed});
    Ok(Noted(details, Json(outcome)))
}

fn run(
    tenant: &Tenant,
    options: &Options,
    file: &[u8],
    fields: &[Field],
    apply: impl FnOnce(&mut Run<'_>) -> Result<()>,
) -> Result<ImportOutcome> {
    let encoding = match options.encoding {
        Encoding::Utf8 => encoding_rs::UTF_8,
        Encoding::ShiftJis => encoding_rs::SHIFT_JIS,
        Encoding::Gb18030 => encoding_rs::GB18030,
        Encoding::Windows1252 => encoding_rs::WINDOWS_1252,
    };
    let sheet = match fleet_sheets::read(file, fields, encoding) {
        Ok(sheet) => sheet,
        Err(error) => return unread(error, options.language),
    };
    // A check makes the same changes as an import, and takes them back.
    let mut taken_back = None;
    let stored = tenant.desk.store.edit(|store| {
        let mut run = Run::new(store, tenant.company(), &sheet, options.language);
        apply(&mut run)?;
        if options.check || !run.outcome.errors.is_empty() {
            taken_back = Some(run.outcome);
            bail!("nothing is to be stored");
        }
        run.outcome.is_applied = true;
        Ok(run.outcome)
    });
    taken_back.map_or(stored, Ok)
}

/// What has a place in the file is shown as the rows' errors are. The rest is refused.
fn unread(error: Error, language: Language) -> Result<ImportOutcome> {
    let (row, column, problem) = match error {
        Error::NoHeading { row, names, found } => (row, None, Problem::NoHeading(names, found)),
        Error::HeadingTwice { row, heading } => (row, Some(heading), Problem::HeadingTwice),
        Error::OpenQuote(row) => (row, None, Problem::OpenQuote),
        Error::Encoding(_) => return Err(Code::Encoding.because(error)),
        _ => return Err(Code::Invalid.because(error)),
    };
    Ok(ImportOutcome::of_error(
        row,
        column,
        problem.message("", language),
    ))
}
