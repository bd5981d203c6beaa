//! Work sheets, summaries and violations as spreadsheets.

mod columns;
mod layout;

use anyhow::Result;
use axum::extract::Query;
use fleet_sheets::Writer;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::download::{Download, FileBytes, Wish};
use crate::office::Role;
use crate::records::{Filter, Subject, Violation, Which, WorkSheet};
use crate::refusal::insist;
use crate::web::answer::Answer;
use crate::web::catalogue::Routes;
use crate::web::routes::selection::{Crew, Days};
use crate::web::tenant::Tenant;
use layout::{Heading, Layout};

const MOST_ROWS: u32 = 250_000;
/// So many records are in memory at once.
const BATCH: usize = 2000;

pub fn add(routes: Routes) -> Routes {
    routes
        .company(Role::ReadOnly, routes!(report_work_sheets))
        .company(Role::ReadOnly, routes!(report_vehicles))
        .company(Role::ReadOnly, routes!(report_drivers))
        .company(Role::ReadOnly, routes!(report_violations))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OfKind {
    /// Such as `speeding`.
    kind: Option<String>,
}

/// Work sheets as a spreadsheet, by date. Past 250,000 rows it is refused.
#[utoipa::path(get, path = "/reports/work-sheets", tag = "spreadsheets", params(Wish, Days, Crew), responses((status = 200, body = FileBytes, content_type = "*/*")))]
async fn report_work_sheets(
    tenant: Tenant,
    Query(wish): Query<Wish>,
    Query(days): Query<Days>,
    Query(crew): Query<Crew>,
) -> Answer<Download> {
    let (report, reports) = (Report::new(&tenant, wish, days, crew)?, tenant.reports()?);
    check_size(reports.count_work_sheets(&report.filter, MOST_ROWS + 1)?)?;
    let after = |last: Option<&WorkSheet>| {
        reports.bare_work_sheets(&report.filter, last.map(WorkSheet::key).as_ref(), BATCH)
    };
    Ok(report.write(
        ["Work sheets", "運転日報", "行车日报"],
        columns::work_sheets,
        after,
    )?)
}

/// Each vehicle's sums and score as a spreadsheet.
#[utoipa::path(get, path = "/reports/vehicles", tag = "spreadsheets", params(Wish, Days, Crew), responses((status = 200, body = FileBytes, content_type = "*/*")))]
async fn report_vehicles(
    tenant: Tenant,
    Query(wish): Query<Wish>,
    Query(days): Query<Days>,
    Query(crew): Query<Crew>,
) -> Answer<Download> {
    let title = ["Summary by vehicle", "車両別集計", "车辆汇总"];
    Ok(Report::new(&tenant, wish, days, crew)?.summaries(title, Subject::Vehicle)?)
}

/// Each driver's sums and score as a spreadsheet.
#[utoipa::path(get, path = "/reports/drivers", tag = "spreadsheets", params(Wish, Days, Crew), responses((status = 200, body = FileBytes, content_type = "*/*")))]
async fn report_drivers(
    tenant: Tenant,
    Query(wish): Query<Wish>,
    Query(days): Query<Days>,
    Query(crew): Query<Crew>,
) -> Answer<Download> {
    let title = ["Summary by driver", "運転者別集計", "驾驶员汇总"];
    Ok(Report::new(&tenant, wish, days, crew)?.summaries(title, Subject::Driver)?)
}

/// Violations as a spreadsheet, the newest first. Past 250,000 rows it is refused.
#[utoipa::path(get, path = "/reports/violations", tag = "spreadsheets", params(Wish, Days, Crew, OfKind), responses((status = 200, body = FileBytes, content_type = "*/*")))]
async fn report_violations(
    tenant: Tenant,
    Query(wish): Query<Wish>,
    Query(days): Query<Days>,
    Query(crew): Query<Crew>,
    Query(of): Query<OfKind>,
) -> Answer<Download> {
    let (report, reports) = (Report::new(&tenant, wish, days, crew)?, tenant.reports()?);
    let which = Which {
        kind: of.kind.as_deref(),
        ..Which::default()
    };
    check_size(reports.count_violations(&report.filter, which.kind, MOST_ROWS + 1)?)?;
    let after = |last: Option<&Violation>| {
        reports.violations(
            &report.filter,
            which,
            last.map(Violation::key).as_ref(),
            BATCH,
        )
    };
    Ok(report.write(
        ["Violations", "違反一覧", "违规记录"],
        columns::violations,
        after,
    )?)
}

fn check_size(rows: u32) -> Result<()> {
    insist!(
        rows <= MOST_ROWS,
        TooLarge,
        "a report has at most {MOST_ROWS} rows; choose fewer days, or one vehicle or driver"
    );
    Ok(())
}

struct Report<'a> {
    tenant: &'a Tenant,
    wish: Wish,
    days: Days,
    filter: Filter,
}

impl<'a> Report<'a> {
    fn new(tenant: &'a Tenant, wish: Wish, days: Days, crew: Crew) -> Result<Self> {
        Ok(Self {
            tenant,
            wish,
            days,
            filter: days.filter(tenant, crew)?,
        })
    }

    fn summaries(&self, title: Heading, of: Subject) -> Result<Download> {
        let mut all = self.tenant.reports()?.summaries(of, &self.filter)?;
        self.write(
            title,
            |table| columns::summaries(table, of),
            |_| Ok(std::mem::take(&mut all)),
        )
    }

    /// `after` gives the records that follow the last one so far, and at the end none.
    fn write<T: 'static>(
        &self,
        title: Heading,
        lay_out: impl FnOnce(&mut Layout<T>),
        mut after: impl FnMut(Option<&T>) -> Result<Vec<T>>,
    ) -> Result<Download> {
        let (desk, format, zone) = (
            &self.tenant.desk,
            self.wish.format(),
            &self.filter.calendar.time_zone,
        );
        let mut table = Layout::new(self.wish.language, zone);
        lay_out(&mut table);
        let (title, Days { from, to }) = (self.wish.language.pick(title), self.days);
        let company = desk
            .store
            .view()
            .name_of(self.filter.company)?
            .unwrap_or_default();
        let mut file = Writer::new(
            format,
            &format!("{title}: {from} – {to}  {company}"),
            &table.columns,
        )?;
        self.tenant.reports()?.at_once(|| {
            let mut records = after(None)?;
            while !records.is_empty() {
                records.iter().try_for_each(|it| file.push(table.row(it)))?;
                records = after(records.last())?;
            }
            Ok(())
        })?;
        let name = format!("{title} {from} {to} {company}");
        Ok(Download {
            name,
            format,
            bytes: FileBytes(file.finish()?),
        })
    }
}
