//! Which warnings go into a recipient's next mail.

use std::collections::BTreeMap;

use anyhow::Result;

use super::letter::Letter;
use super::parcel::Parcel;
use crate::office::{Episode, Office, Subscriber};
use crate::records::{Reports, ViolationKey};
use crate::time::{DAY, Millis, now};

const NEWS_FOR: Millis = DAY;
/// The others are only counted.
const MOST_LISTED: usize = 50;
/// Any more are left for the next mail.
const MOST_COUNTED: usize = 10_000;

/// So that a flood of speeding does not push a call for help off the list.
fn rank(kind: &str) -> u8 {
    match kind {
        "alarm_sos" | "alarm_crash" | "alarm_rollover" => 0,
        "danger_zone" => 1,
        _ => 2,
    }
}

fn key(episode: &Episode) -> ViolationKey {
    let Episode {
        vehicle,
        zone,
        driver,
        ..
    } = *episode;
    ViolationKey {
        start: episode.start_time.millis(),
        vehicle,
        kind: episode.kind.clone(),
        zone,
        driver,
    }
}

pub fn pack(
    reports: &Reports,
    office: &Office,
    to: &Subscriber,
    latest: i64,
    letter: &Letter<'_>,
) -> Result<Parcel> {
    let (mut mailed, through) =
        reports.waiting_warnings((office, to), latest, now() - NEWS_FOR, MOST_COUNTED)?;
    mailed.sort_by(|a, b| (rank(&a.kind), a).cmp(&(rank(&b.kind), b)));
    // One that has been withdrawn and raised again is in the log twice.
    mailed.dedup();
    let (mut listed, mut others) = (Vec::new(), BTreeMap::new());
    for episode in &mailed {
        match listed.len() < MOST_LISTED {
            true => listed.extend(reports.violation(&key(episode))?),
            false => *others.entry(episode.kind.as_str()).or_default() += 1,
        }
    }
    Ok(Parcel {
        message: letter.write(&listed, &others),
        through,
        mailed,
    })
}
