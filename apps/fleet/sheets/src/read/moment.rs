//! Dates and times of day, as spreadsheets count them and as people type them.

use std::fmt;

use fleet_tracks::{DateFault, DateOrder, DateOrders, read_clock, split_at_clock};
use jiff::civil::{Date, DateTime, Time, date};
use jiff::tz::Offset;
use jiff::{SignedDuration, Unit};
use unicode_normalization::UnicodeNormalization;

use super::{Fault, Value};

const DAY: SignedDuration = SignedDuration::from_hours(24);
const UNKNOWN: Fault = Fault::Date(DateFault::UnknownForm);
const LONGEST: usize = 100;

/// A date, a time of day, or both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment {
    #[expect(missing_docs)]
    pub date: Option<Date>,
    /// By the clock, since midnight. A roster writes 25:30 for half past one on the next day.
    pub time: Option<SignedDuration>,
    /// If the text names one.
    pub offset: Option<Offset>,
}

impl Moment {
    /// To the second, as a count of days is not exact.
    pub(super) fn at(time: DateTime) -> Option<Self> {
        let time = time.round(Unit::Second).ok()?;
        Some(Self {
            date: Some(time.date()),
            ..Self::of_time(time.time().duration_since(Time::midnight()))
        })
    }

    pub(super) fn of_time(time: SignedDuration) -> Self {
        Self {
            time: Some(time),
            ..Self::default()
        }
    }

    /// From a count of days: a time if it is small, or a date from 2000 to 2099.
    pub(super) fn of_serial(days: f64) -> Option<Self> {
        let length = SignedDuration::from_secs((days * DAY.as_secs_f64()).round() as i64);
        match days {
            0.0..2.0 => Some(Self::of_time(length)),
            36_526.0..73_051.0 => Self::at(date(1899, 12, 30).at(0, 0, 0, 0) + length),
            _ => None,
        }
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let date = self.date.map(|date| date.to_string());
        let clock =
            |time: SignedDuration| format!("{}:{:02}", time.as_hours(), time.as_mins() % 60);
        f.write_str(&Vec::from_iter(date.into_iter().chain(self.time.map(clock))).join(" "))
    }
}

/// Reads the dates and times of one file.
pub struct DateReader(DateOrders);

impl DateReader {
    /// With no `order`, a date such as 13/02/2027 among `values` settles it for the others.
    pub fn new<'a>(order: Option<DateOrder>, values: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut orders = DateOrders::new(order);
        for value in values {
            if let Value::Text(text) = value
                && let Some(written) = Written::of(text)
            {
                orders.narrow(&written.date);
            }
        }
        Self(orders)
    }

    /// `None` if the cell is empty.
    pub fn read(&self, value: &Value) -> Result<Option<Moment>, Fault> {
        match value {
            Value::Empty => return Ok(None),
            Value::Moment(moment) => Ok(*moment),
            Value::Number(number) => self.read_text(&number.to_string(), true),
            Value::Text(text) => self.read_text(text, false),
            Value::Failure(_) => Err(Fault::Failure),
        }
        .map(Some)
    }

    fn read_text(&self, text: &str, is_number: bool) -> Result<Moment, Fault> {
        // As text, 0.30 is as likely to be half past midnight as a share of the day.
        if let Ok(days) = text.replace(',', ".").parse::<f64>()
            && (days > 2.0 || (days < 1.0 && (is_number || text.len() != "0.30".len())))
            && let Some(moment) = Moment::of_serial(days)
        {
            return Ok(moment);
        }
        let written = Written::of(text).ok_or(UNKNOWN)?;
        let mut moment = written.clock().ok_or(UNKNOWN)?;
        if !written.date.is_empty() {
            moment.date = Some(self.0.parse(&written.date).map_err(Fault::Date)?);
        }
        (moment != Moment::default())
            .then_some(moment)
            .ok_or(UNKNOWN)
    }
}

/// A text, in the forms that a track's dates and clocks have.
struct Written {
    date: String,
    clock: Option<String>,
    is_afternoon: Option<bool>,
    is_next_day: bool,
}

impl Written {
    fn of(text: &str) -> Option<Self> {
        if text.len() > LONGEST {
            return None;
        }
        let mut text = without_weekday(&String::from_iter(text.nfkc()).to_uppercase());
        let mut take = |words: &[&str]| {
            let word = words.iter().find(|&word| text.contains(word));
            word.map(|word| text = text.replace(word, " ")).is_some()
        };
        let is_next_day = take(&["翌日", "翌", "次日"]);
        let is_morning = take(&["AM", "A.M.", "午前", "上午", "凌晨"]);
        let is_afternoon = take(&["PM", "P.M.", "午後", "下午"]);
        let is_afternoon = (is_morning != is_afternoon).then_some(is_afternoon);
        let text = (text.replace(['時', '时', '点', '分'], ":")).replace('号', "日");
        let mut text = text.trim().trim_end_matches('秒').to_owned();
        match text.strip_suffix(':') {
            Some(rest) if rest.contains(':') => text = rest.to_owned(),
            Some(_) => text.push_str("00"),
            None if is_afternoon.is_some() && !text.contains(':') => text.push_str(":00"),
            None => {}
        }
        let (date, clock) = split_at_clock(&text).unzip();
        Some(Self {
            date: date.unwrap_or(&text).to_owned(),
            clock: clock.map(str::to_owned),
            is_afternoon,
            is_next_day,
        })
    }

    fn clock(&self) -> Option<Moment> {
        let Some(clock) = &self.clock else {
            return (!self.is_next_day).then(Moment::default);
        };
        let (hour, rest) = clock.split_once(':')?;
        let hour = match (hour.parse::<i64>().ok()?, self.is_afternoon) {
            (hour @ 0..=12, Some(is_afternoon)) => hour % 12 + 12 * i64::from(is_afternoon),
            (hour @ 13..24, Some(true)) | (hour @ 0..48, None) => hour,
            _ => return None,
        };
        let (minutes, offset) = read_clock(&format!("0:{rest}"))?;
        let hours =
            SignedDuration::from_hours(hour + 24 * i64::from(self.is_next_day && hour < 24));
        Some(Moment {
            offset,
            ..Moment::of_time(hours + minutes.duration_since(Time::midnight()))
        })
    }
}

/// `(月)`, `星期一` and `MON` add nothing to a date.
fn without_weekday(text: &str) -> String {
    const ENGLISH: [&str; 7] = [
        "MONDAY",
        "TUESDAY",
        "WEDNESDAY",
        "THURSDAY",
        "FRIDAY",
        "SATURDAY",
        "SUNDAY",
    ];
    let is_weekday = |word: &str| {
        let word = word.trim_end_matches([',', '.']);
        let japanese = word.trim_end_matches("曜日");
        (word.len() >= 3 && ENGLISH.iter().any(|day| day.starts_with(word)))
            || (japanese.chars().count() == 1 && "月火水木金土日".contains(japanese))
            || ["星期", "周"]
                .iter()
                .any(|week| word.starts_with(week) && word.len() <= 9)
    };
    let words = text.split([' ', '(', ')']).filter(|word| !word.is_empty());
    Vec::from_iter(words.filter(|word| !is_weekday(word))).join(" ")
}
