//! Dates as people write them.

use jiff::civil::Date;

use crate::DateOrder::{self, Dmy, Mdy, Ymd};

/// Why a text gives no date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateFault {
    /// It does not look like one.
    UnknownForm,
    /// Such as 30 February.
    NoSuchDay,
    /// It is another date in another order.
    Either(Date, Date),
    /// It does not fit the order that was given, or that other dates have shown.
    NotInOrder(DateOrder),
}

/// The orders of day, month and year that a file may have.
pub struct DateOrders(Vec<DateOrder>);

impl DateOrders {
    /// The given one, or else all.
    pub fn new(given: Option<DateOrder>) -> Self {
        Self(given.map_or_else(|| vec![Dmy, Mdy, Ymd], |order| vec![order]))
    }

    /// Drops the orders in which `text` is no date. Returns whether more dates could tell more.
    pub fn narrow(&mut self, text: &str) -> bool {
        let Some(parts) = Parts::of(text).filter(|parts| parts.own_order().is_none()) else {
            return false;
        };
        // A date that fits no order is reported when its row is read.
        if self.0.iter().any(|&order| parts.date(order).is_some()) {
            self.0.retain(|&order| parts.date(order).is_some());
        }
        self.0.len() > 1
    }

    /// The date that `text` is in all of the orders that it fits.
    pub fn parse(&self, text: &str) -> Result<Date, DateFault> {
        let Some(parts) = Parts::of(text) else {
            return text.parse().map_err(|_| DateFault::UnknownForm);
        };
        if let Some(order) = parts.own_order() {
            return parts.date(order).ok_or(DateFault::NoSuchDay);
        }
        let mut dates = self.0.iter().filter_map(|&order| parts.date(order));
        match (dates.next(), self.0.as_slice()) {
            (Some(date), _) => match dates.find(|&other| other != date) {
                None => Ok(date),
                Some(other) => Err(DateFault::Either(date, other)),
            },
            (None, &[order]) => Err(DateFault::NotInOrder(order)),
            (None, _) => Err(DateFault::NoSuchDay),
        }
    }
}

/// The three parts of a date, as written.
struct Parts<'a>([&'a str; 3]);

impl<'a> Parts<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let parts = text.split(['/', '-', '.', ' ', ',', '年', '月', '日']);
        let mut parts = parts.filter(|part| !part.is_empty());
        let three = [parts.next()?, parts.next()?, parts.next()?];
        parts.next().is_none().then_some(Self(three))
    }

    /// The order, if the form alone shows it.
    fn own_order(&self) -> Option<DateOrder> {
        match self.0 {
            [first, ..] if month_named(first).is_some() => Some(Mdy),
            [first, ..] if first.len() == 4 => Some(Ymd),
            [_, month, year] if year.len() == 4 && month_named(month).is_some() => Some(Dmy),
            _ => None,
        }
    }

    fn date(&self, order: DateOrder) -> Option<Date> {
        let (([day, month, year], Dmy) | ([month, day, year], Mdy) | ([year, month, day], Ymd)) =
            (self.0, order);
        let year = match year.len() {
            2 => 2000 + year.parse::<i16>().ok()?,
            4 => year.parse().ok()?,
            _ => return None,
        };
        let month = month.parse().ok().or_else(|| month_named(month))?;
        Date::new(year, month, day.parse().ok()?).ok()
    }
}

fn month_named(text: &str) -> Option<i8> {
    const MONTHS: [&str; 12] = [
        "january",
        "february",
        "march",
        "april",
        "may",
        "june",
        "july",
        "august",
        "september",
        "october",
        "november",
        "december",
    ];
    if text.len() < 3 {
        return None;
    }
    let begins = |name: &str| {
        name.get(..text.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(text))
    };
    (1..)
        .zip(MONTHS)
        .find_map(|(number, name)| begins(name).then_some(number))
}
