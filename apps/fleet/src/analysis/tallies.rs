//! The sums for each driver in the current hour and working day.

use serde::{Deserialize, Serialize};

use super::counter::Advance;
use super::fold::Span;
use super::{Activity, Counts, Hour, Kind, Record, Sheet, Violation};
use crate::master::{Date, Id, Profile};
use crate::time::{HOUR, MINUTE, Millis};

/// A pause in driving is a break from this length on.
const SHORTEST_BREAK: Millis = 10 * MINUTE;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tallies {
    hour_start: Millis,
    hour_end: Millis,
    hours: Vec<Hour>,
    date: Date,
    day_end: Millis,
    sheets: Vec<Sheet>,
}

fn find_or_add<T>(all: &mut Vec<T>, is_it: impl Fn(&T) -> bool, new: impl FnOnce() -> T) -> &mut T {
    let at = all.iter().position(is_it).unwrap_or_else(|| {
        all.reserve_exact(1);
        all.push(new());
        all.len() - 1
    });
    &mut all[at]
}

fn add_to_band(bands: &mut Vec<Millis>, band: usize, length: Millis) {
    if bands.len() <= band {
        bands.resize(band + 1, 0);
    }
    bands[band] += length;
}

impl Tallies {
    pub(super) fn open(&self) -> impl Iterator<Item = Record> {
        let sheets = self
            .sheets
            .iter()
            .map(|sheet| Record::Sheet(Box::new(sheet.clone())));
        self.hours.iter().copied().map(Record::Hour).chain(sheets)
    }

    /// Closes the hour and the day if they end before this time. When the calendar has changed,
    /// neither comes a second time, as it would replace the first.
    pub(super) fn move_to(&mut self, time: Millis, profile: &Profile, closed: &mut Vec<Record>) {
        if time >= self.hour_end {
            closed.extend(self.hours.drain(..).map(Record::Hour));
            let start = profile.calendar(time).hour_of(time);
            (self.hour_start, self.hour_end) = (start.max(self.hour_end), start + HOUR);
        }
        if time >= self.day_end {
            let (date, end) = profile.calendar(time).day_of(time);
            if date > self.date {
                closed.extend(
                    self.sheets
                        .drain(..)
                        .map(|sheet| Record::Sheet(Box::new(sheet))),
                );
            }
            (self.date, self.day_end) = (date.max(self.date), end);
        }
    }

    /// Counts something in both the hour and the day.
    fn count(&mut self, driver: Id, add: impl Fn(&mut Counts)) -> &mut Sheet {
        let (start, date) = (self.hour_start, self.date);
        let new_hour = || Hour {
            start,
            driver,
            ..Hour::default()
        };
        add(&mut find_or_add(&mut self.hours, |it| it.driver == driver, new_hour).counts);
        let new_sheet = || Sheet {
            date,
            driver,
            ..Sheet::default()
        };
        let sheet = find_or_add(&mut self.sheets, |it| it.driver == driver, new_sheet);
        add(&mut sheet.counts);
        sheet
    }

    pub(super) fn add_span(&mut self, span: &Span, profile: &Profile, closed: &mut Vec<Record>) {
        if span.activity == Activity::Stopped || span.start == span.end {
            if span.distance_m > 0.0 {
                self.move_to(span.end, profile, closed);
                self.count(span.driver, |counts| counts.distance_m += span.distance_m);
            }
            return;
        }
        let mut start = span.start;
        while start < span.end {
            self.move_to(start, profile, closed);
            let end = span.end.min(self.hour_end).min(self.day_end);
            self.add_piece(span, start, end);
            start = end;
        }
    }

    /// Of a span in which the vehicle worked, within one hour and day.
    fn add_piece(&mut self, span: &Span, start: Millis, end: Millis) {
        let (length, is_driving) = (end - start, span.activity == Activity::Driving);
        let sheet = self.count(span.driver, |counts| {
            counts.distance_m += span.distance_m * length as f64 / (span.end - span.start) as f64;
            *if is_driving {
                &mut counts.driving_ms
            } else {
                &mut counts.idling_ms
            } += length;
            counts.speeding_ms += if span.is_speeding { length } else { 0 };
        });
        (sheet.start, sheet.end) = (sheet.start.or(Some(start)), Some(end));
        (sheet.from, sheet.to) = (sheet.from.or(span.from), span.to);
        if is_driving {
            let pause = sheet.halted.replace(end).map(|halted| start - halted);
            sheet.break_ms += pause.filter(|&pause| pause >= SHORTEST_BREAK).unwrap_or(0);
            let mean_kmh = span.distance_m * 3600.0 / (span.end - span.start) as f64;
            let band = span.kmh.unwrap_or(mean_kmh).min(250.0) / Sheet::SPEED_BAND_KMH;
            add_to_band(&mut sheet.speeds_ms, band as usize, length);
        }
        if let Some(rpm) = span.rpm.filter(|&rpm| rpm > 0) {
            add_to_band(&mut sheet.rpms_ms, (rpm / Sheet::RPM_BAND).into(), length);
        }
    }

    pub(super) fn add_fix(
        &mut self,
        driver: Id,
        kmh: Option<f64>,
        fuel_ml: Option<u32>,
        odometer: Option<(Advance, u32)>,
    ) {
        let sheet = self.count(driver, |counts| {
            counts.fixes = counts.fixes.saturating_add(1);
            counts.top_kmh = counts.top_kmh.max(kmh.unwrap_or(0.0));
            if let Some(used) = fuel_ml {
                counts.fuel_ml = Some(used.saturating_add(counts.fuel_ml.unwrap_or(0)));
            }
        });
        if let Some((advance, reading)) = odometer {
            let first = match (advance, sheet.odometer_m) {
                (Advance::By(_), Some([first, _])) if first <= reading => first,
                // The day's earlier readings do not fit this one, so they are worked out from it.
                _ => reading.saturating_sub(sheet.counts.distance_m as u32),
            };
            sheet.odometer_m = Some([first, reading]);
        }
    }

    pub(super) fn add_violation(&mut self, violation: &Violation) {
        let count: fn(&mut Counts) -> &mut u32 = match violation.kind {
            Kind::Speeding => |counts| &mut counts.speeding,
            Kind::HarshAcceleration => |counts| &mut counts.harsh_acceleration,
            Kind::HarshBraking => |counts| &mut counts.harsh_braking,
            Kind::HarshCornering => |counts| &mut counts.harsh_cornering,
            Kind::Idling => |counts| &mut counts.idling,
            Kind::OverRev => |counts| &mut counts.over_rev,
            Kind::DangerZone => |counts| &mut counts.danger_zone,
            Kind::Alarm(_) => |counts| &mut counts.alarms,
            Kind::Visit | Kind::ContinuousDriving | Kind::DailyDriving => return,
        };
        self.count(violation.driver, |counts| *count(counts) += 1);
    }
}
