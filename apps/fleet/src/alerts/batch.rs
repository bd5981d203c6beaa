//! A webhook's requests.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use xxhash_rust::xxh3::Xxh3;

use super::parcel::{Message, Parcel};
use crate::office::{Subscriber, random_token};
use crate::records::{Change, Reports, Violation};
use crate::time::{Moment, now};

const MOST_EVENTS: usize = 100;

#[derive(Serialize)]
struct Event {
    /// The change's serial, as in the live stream.
    id: String,
    time: Moment,
    change: Change,
    violation: Violation,
}

/// A repeat has the events of its first try and no later ones, and so has the same id.
pub fn pack(reports: &Reports, to: &Subscriber, latest: i64) -> Result<Parcel> {
    let end = if to.batch_end > to.cursor {
        to.batch_end
    } else {
        latest
    };
    let changes = reports.waiting_changes(to, end, MOST_EVENTS)?;
    let through = changes.get(MOST_EVENTS - 1).map_or(end, |last| last.serial);
    let (mut events, mut hash) = (Vec::new(), Xxh3::with_seed(to.id.into()));
    for it in changes {
        if let Some(violation) = reports.violation(&it.key)? {
            hash.update(&it.serial.to_le_bytes());
            events.push(Event {
                id: it.serial.to_string(),
                time: it.time,
                change: it.change,
                violation,
            });
        }
    }
    let id = format!("{:032x}", hash.digest128());
    let message = events
        .last()
        .map(|last| request(to, &id, "violations.changed", last.time, &events));
    Ok(Parcel {
        message,
        through,
        mailed: Vec::new(),
    })
}

pub fn trial(to: &Subscriber) -> Result<Message> {
    Ok(request(
        to,
        &random_token::<16>()?,
        "webhook.test",
        Moment::at(now()),
        &[],
    ))
}

fn request(to: &Subscriber, id: &str, kind: &str, time: Moment, events: &[Event]) -> Message {
    let data = json!({ "company_id": to.company, "events": events });
    let body = json!({ "type": kind, "timestamp": time, "data": data });
    Message::Request {
        id: format!("msg_{id}"),
        body: body.to_string().into(),
    }
}
