//! Shifts, from a roster.

use std::collections::HashMap;

use anyhow::Result;
use fleet_sheets::{DateOrder, DateReader, Field, Moment, Row, Style, Value};
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};

use super::names::Names;
use super::problem::Problem;
use super::run::{Effect, Run};
use super::{drivers, optional, required, vehicles};
use crate::master::{Driver, Entity, Id, Shift, Vehicle};
use crate::time::{Millis, now};

const VEHICLE: usize = 0;
const DRIVER: usize = 1;
const DATE: usize = 2;
const START: usize = 3;
const END: usize = 4;
const END_DATE: usize = 5;

#[rustfmt::skip]
pub const FIELDS: &[Field] = &[
    required(vehicles::vehicle_headings!()),
    drivers::FIELDS[0],
    optional(&["Date", "日付", "日期", "Start date", "Shift date", "開始日", "勤務日", "運行日", "乗務日", "年月日", "开始日期"]),
    required(&[
        "Start", "開始", "开始", "Start time", "Shift start", "From", "Begin", "開始日時", "開始時刻", "開始時間",
        "始業", "出庫", "出勤", "开始时间", "上班时间",
    ]),
    optional(&[
        "End", "終了", "结束", "End time", "Shift end", "To", "Until", "Finish", "終了日時", "終了時刻", "終了時間",
        "終業", "帰庫", "退勤", "结束时间", "下班时间",
    ]),
    optional(&["End date", "終了日", "结束日期"]),
];
/// The template has no end date.
pub const STYLES: &[Style] = &[
    Style::Text,
    Style::Text,
    Style::Date,
    Style::Text,
    Style::Text,
];

pub fn import(run: &mut Run<'_>, order: Option<DateOrder>) -> Result<()> {
    let (store, company) = (run.store, run.company);
    let (vehicles, drivers) = (
        Names::<Vehicle>::open(store, company)?,
        Names::<Driver>::open(store, company)?,
    );
    let dates = DateReader::new(
        order,
        run.sheet.rows.iter().flat_map(|row| &row.values[DATE..]),
    );
    let roster = Roster {
        dates,
        zone: store.calendar(company)?.time_zone,
    };
    let mut shift_rows = HashMap::new();
    run.each_row(|run, row| {
        let vehicle = id_of(run, row, VEHICLE, &vehicles, Problem::NoSuchVehicle);
        let driver = id_of(run, row, DRIVER, &drivers, Problem::NoSuchDriver);
        let (times, Some(vehicle)) = (roster.times(run, row), vehicle) else {
            return Ok(None);
        };
        let times = times.filter(|&(start, _)| {
            run.once(row, START, &mut shift_rows, (vehicle, start))
                .is_some()
        });
        let (Some(driver), Some((start_time, end_time))) = (driver, times) else {
            return Ok(None);
        };
        let id = store.find::<Shift>(company, &Shift::name(vehicle, start_time))?;
        let before = id.map_or(Ok(None), |id| store.version::<Shift>(id, now()))?;
        let kept_end = before
            .as_ref()
            .filter(|_| !run.has(END))
            .and_then(|it| it.end_time);
        let shift = Shift {
            vehicle,
            driver,
            start_time,
            end_time: end_time.or(kept_end),
        };
        if shift.check().is_err() {
            return Ok(run.fail(row, END, Problem::EndsTooEarly));
        }
        store.set_shift(company, &shift)?;
        Ok(Some(Effect::of(before.as_ref(), &shift)))
    })
}

fn id_of<T: Entity>(
    run: &mut Run<'_>,
    row: &Row,
    field: usize,
    names: &Names<T>,
    unknown: Problem,
) -> Option<Id> {
    let known = names.find(&run.name(row, field)?);
    known
        .map(|it| it.id)
        .or_else(|| run.fail(row, field, unknown))
}

struct Roster {
    dates: DateReader,
    zone: TimeZone,
}

impl Roster {
    /// A shift's start and end.
    fn times(&self, run: &mut Run<'_>, row: &Row) -> Option<(Millis, Option<Millis>)> {
        let [date, start, end, end_date] = [DATE, START, END, END_DATE].map(|field| {
            let moment = match self.dates.read(&row.values[field]) {
                Ok(moment) => moment,
                Err(fault) => return run.fail(row, field, Problem::Cell(fault)),
            };
            match flaw(field, moment, row) {
                Some(problem) => run.fail(row, field, problem),
                None => Some(moment.unwrap_or_default()),
            }
        });
        let (date, start, end, end_date) = (date?.date, start?, end?, end_date?.date);
        let Some(day) = start.date.or(date) else {
            return run.fail(
                row,
                if run.has(DATE) { DATE } else { START },
                Problem::NoDate,
            );
        };
        // A workbook does not tell a date from its midnight, and the last day would be lost.
        let is_bare = |field: usize, it: Moment| {
            it.date.is_some()
                && it.time == Some(SignedDuration::ZERO)
                && !matches!(&row.values[field], Value::Text(text) if text.parse::<f64>().is_err())
        };
        if is_bare(START, start) && is_bare(END, end) {
            return run.fail(row, END, Problem::NoTime);
        }
        let start_time = self.place(day, start)?;
        let runs_over = end
            .time
            .is_some_and(|it| it > SignedDuration::from_hours(24));
        let end_time = match end.date.or(end_date) {
            // 30:00 has said "the next day" already.
            Some(next) if runs_over && day.tomorrow().is_ok_and(|it| it == next) => {
                self.place(day, end)
            }
            Some(day) => self.place(day, end),
            // A night shift ends when the clock next shows that time.
            None => (day.series(jiff::Span::new().days(1)))
                .map_while(|day| self.place(day, end))
                .find(|&end_time| end_time > start_time),
        };
        Some((start_time, end_time))
    }

    /// `None` if the cell has no time.
    fn place(&self, day: Date, moment: Moment) -> Option<Millis> {
        let local = DateTime::from(day).saturating_add(moment.time?);
        let zone = moment
            .offset
            .map_or_else(|| self.zone.clone(), Offset::to_time_zone);
        Some(zone.to_timestamp(local).ok()?.as_millisecond())
    }
}

/// What a cell lacks, whatever the dates in the others.
fn flaw(field: usize, moment: Option<Moment>, row: &Row) -> Option<Problem> {
    let is_far = |date: Date| !(2000..2100).contains(&date.year());
    match (field, moment) {
        (START, None) => Some(Problem::Missing),
        (END, None) if row.values[END_DATE] != Value::Empty => Some(Problem::NoTime),
        (START | END, Some(Moment { time: None, .. })) => Some(Problem::NoTime),
        (DATE | END_DATE, Some(Moment { date: None, .. })) => Some(Problem::NoDate),
        (
            _,
            Some(Moment {
                date: Some(date), ..
            }),
        ) if is_far(date) => Some(Problem::FarYear),
        _ => None,
    }
}
