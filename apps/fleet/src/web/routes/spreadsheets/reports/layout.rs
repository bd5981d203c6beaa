//! The columns of a report: each one's heading, and how a record gives its cell.

use fleet_sheets::{Cell, Column, Style};
use jiff::SignedDuration;
use jiff::tz::TimeZone;

use crate::language::Language;
use crate::time::Moment;

/// In English, Japanese and Chinese.
pub type Heading = [&'static str; 3];
type Getter<T> = Box<dyn Fn(&T) -> Cell>;

pub struct Layout<T> {
    pub language: Language,
    time_zone: TimeZone,
    pub columns: Vec<Column<'static>>,
    getters: Vec<Getter<T>>,
}

impl<T: 'static> Layout<T> {
    pub fn new(language: Language, time_zone: &TimeZone) -> Self {
        Self {
            language,
            time_zone: time_zone.clone(),
            columns: Vec::new(),
            getters: Vec::new(),
        }
    }

    pub fn row(&self, record: &T) -> Vec<Cell> {
        self.getters.iter().map(|get| get(record)).collect()
    }

    pub fn add(&mut self, heading: Heading, style: Style, get: impl Fn(&T) -> Cell + 'static) {
        let heading = self.language.pick(heading);
        self.columns.push(Column { heading, style });
        self.getters.push(Box::new(get));
    }

    pub fn text(&mut self, heading: Heading, get: impl Fn(&T) -> Option<&str> + 'static) {
        self.add(heading, Style::Text, move |it| get(it).into());
    }

    pub fn number<N: Into<Cell>>(
        &mut self,
        heading: Heading,
        decimals: u8,
        get: impl Fn(&T) -> N + 'static,
    ) {
        self.add(heading, Style::Number(decimals), move |it| get(it).into());
    }

    pub fn count(&mut self, heading: Heading, get: impl Fn(&T) -> u32 + 'static) {
        self.number(heading, 0, move |it| f64::from(get(it)));
    }

    pub fn seconds(&mut self, heading: Heading, get: impl Fn(&T) -> f64 + 'static) {
        let length = move |it: &T| SignedDuration::from_secs(get(it).round() as i64);
        self.add(heading, Style::Duration, move |it| {
            Cell::Duration(length(it))
        });
    }

    /// By the company's clock.
    pub fn time(&mut self, heading: Heading, get: impl Fn(&T) -> Option<Moment> + 'static) {
        let zone = self.time_zone.clone();
        let local = move |time: Moment| {
            // CSV cuts a second's fraction off where a spreadsheet would round it.
            let whole = Moment::at(time.0.as_second() * crate::time::SECOND);
            Cell::DateTime(zone.to_datetime(whole.0))
        };
        self.add(heading, Style::DateTime, move |it| {
            get(it).map(&local).into()
        });
    }
}
