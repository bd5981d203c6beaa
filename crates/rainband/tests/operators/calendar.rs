//! Calendar windows, through the clock changes of real time zones.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use rainband::{Period, Windows};

use crate::kit::*;
use crate::rig::*;
use crate::support::*;

const HOUR: i64 = 3_600_000;
const PERIODS: [Period; 5] = [
    Period::Day,
    Period::Week,
    Period::Month,
    Period::Quarter,
    Period::Year,
];

fn at(text: &str) -> i64 {
    text.parse::<Timestamp>().unwrap().as_millisecond()
}

/// Each window, with the places of its times.
fn cut(period: Period, zone: &str, times: &[i64]) -> Vec<(std::ops::Range<i64>, Vec<u32>)> {
    let (t, time) = (topology(), times_of(times));
    let places = bounded(&t, numbers(0..times.len() as u32), time);
    let watch = Watch::of(
        places
            .over_all()
            .window(Windows::calendar(period, zone), time),
    );
    assert_eq!(complete(t).dead_letters(), 0);
    watch.closed()
}

#[test]
fn a_day_runs_from_midnight_to_midnight_however_long_that_is() {
    let days = [
        (
            "Europe/Berlin",
            "2024-03-31T00:00+01",
            "2024-04-01T00:00+02",
        ),
        (
            "Europe/Berlin",
            "2024-10-27T00:00+02",
            "2024-10-28T00:00+01",
        ),
        (
            "Asia/Kathmandu",
            "2024-02-29T00:00+05:45",
            "2024-03-01T00:00+05:45",
        ),
        (
            "Australia/Lord_Howe",
            "2024-10-06T00:00+10:30",
            "2024-10-07T00:00+11",
        ),
        // It had no midnight.
        (
            "America/Sao_Paulo",
            "2018-11-04T01:00-02",
            "2018-11-05T00:00-02",
        ),
        // It had two.
        (
            "America/Havana",
            "2023-11-05T00:00-04",
            "2023-11-06T00:00-05",
        ),
        // A minute after midnight, the clocks went back to the day before.
        (
            "America/St_Johns",
            "2010-11-07T00:00-02:30",
            "2010-11-08T00:00-03:30",
        ),
        // The next day was left out.
        ("Pacific/Apia", "2011-12-29T00:00-10", "2011-12-31T00:00+14"),
        // The clocks went from 23:30 to 00:30.
        (
            "America/Toronto",
            "1919-03-31T00:30-04",
            "1919-04-01T00:00-04",
        ),
    ];
    for (zone, start, end) in days {
        let (start, end) = (at(start), at(end));
        let windows = cut(
            Period::Day,
            zone,
            &[start - 1, start, start + HOUR / 2, end - 1, end],
        );
        assert_eq!(windows[1], (start..end, vec![1, 2, 3]), "{zone}");
        assert_eq!(
            (windows[0].0.end, windows[2].0.start),
            (start, end),
            "{zone}"
        );
    }
}

#[test]
fn longer_periods_start_on_their_first_day() {
    let starts =
        ["02-29", "02-26", "02-01", "01-01", "01-01"].map(|day| format!("2024-{day}T00:00-05"));
    let ends = [
        "2024-03-01T00:00-05",
        "2024-03-04T00:00-05",
        "2024-03-01T00:00-05",
        "2024-04-01T00:00-04",
        "2025-01-01T00:00-05",
    ];
    for ((period, start), end) in PERIODS.into_iter().zip(starts).zip(ends) {
        let windows = cut(period, "America/New_York", &[at("2024-03-01T03:00Z")]);
        assert_eq!(windows, [(at(&start)..at(end), vec![0])], "{period:?}");
    }
}

#[test]
fn the_first_and_last_times_of_the_calendar_have_windows() {
    let times = [Timestamp::MIN, Timestamp::MAX - 1.second()].map(Timestamp::as_millisecond);
    for period in PERIODS {
        for zone in ["UTC", "Pacific/Kiritimati", "Etc/GMT+12"] {
            let inside = cut(period, zone, &times)
                .into_iter()
                .map(|(_, places)| places);
            assert_eq!(Vec::from_iter(inside), [[0], [1]], "{period:?} in {zone}");
        }
    }
}

fn first_day(period: Period, zone: &TimeZone, time: i64) -> Date {
    let mut day = zone
        .to_datetime(Timestamp::from_millisecond(time).unwrap())
        .date();
    while !match period {
        Period::Day => true,
        Period::Week => day.weekday() == jiff::civil::Weekday::Monday,
        Period::Month => day.day() == 1,
        Period::Quarter => day.day() == 1 && day.month() % 3 == 1,
        Period::Year => day.day() == 1 && day.month() == 1,
    } {
        day = day.yesterday().unwrap();
    }
    day
}

#[test]
fn around_any_clock_change_each_time_is_in_the_window_of_its_date() {
    let names = sorted(jiff::tz::db().available().map(|name| name.to_string()));
    for_seeds(20, |rng| {
        let (name, period) = (
            rng.choice(&names).unwrap(),
            PERIODS[rng.usize(..10).saturating_sub(5)],
        );
        let zone = TimeZone::get(name).unwrap();
        let changes = zone
            .following(Timestamp::MIN)
            .map(|c| c.timestamp().as_millisecond());
        let mut times = vec![0];
        for change in changes.take_while(|change| *change < at("2030-01-01T00:00Z")) {
            times.extend([change - 1, change, change + rng.i64(-30 * HOUR..30 * HOUR)]);
        }

        let (windows, day) = (cut(period, name, &times), |time| {
            first_day(period, &zone, time)
        });
        assert_same(
            windows.iter().flat_map(|(_, places)| places.clone()),
            0..times.len() as u32,
        );
        assert!(windows.is_sorted_by(|a, b| a.0.end <= b.0.start), "{name}");
        for (span, places) in windows {
            let own = day(span.start);
            assert!(
                day(span.start - 1) < own && own < day(span.end),
                "{name}: {span:?}"
            );
            for time in places.iter().map(|place| times[*place as usize]) {
                // The date can go back, and the windows cannot.
                assert!(
                    span.contains(&time) && day(time) <= own,
                    "{name}: {time} in {span:?}"
                );
            }
        }
    });
}
