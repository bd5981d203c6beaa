//! Turns devices' messages into their vehicles' fixes.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use fleet_protocols::Fix;
use rainband::{Bolt, Failure, Output, Task, Transient};

use super::tuples::{FaultKind, Message, NOTES, News, Row, Upload};
use crate::analysis::Reading;
use crate::master::{Id, Master, NOBODY, Snapshot};
use crate::raw_log::{Content, Item};
use crate::records::Chunk;
use crate::time::{DAY, MINUTE, Millis, WEEK, to_timestamp};

/// A fix that takes longer than this to arrive is late.
const LATE_AFTER: Millis = 2 * MINUTE;
/// A fix from further ahead would make all that follow it late, and hold the live position.
pub const FURTHEST_AHEAD: Millis = 15 * MINUTE;
/// The start of 2010. A clock that was never set says 1970, 1980 or 2000.
const EARLIEST: Millis = 1_262_304_000_000;
/// Old receivers fall back by this much when GPS's count of weeks wraps.
const ROLLOVER: Millis = 1024 * WEEK;

/// The time that a fix is taken to have, if its own can be right.
pub fn vet_time(time: Millis, received: Millis) -> Result<Millis> {
    let repaired = time.saturating_add(ROLLOVER);
    if (received - 30 * DAY..=received + FURTHEST_AHEAD).contains(&repaired) {
        return Ok(repaired);
    }
    let dated = || format!("a fix is dated {}", to_timestamp(time));
    ensure!(
        time >= EARLIEST,
        "{}, before 2010; was the clock set?",
        dated()
    );
    ensure!(
        time <= received + FURTHEST_AHEAD,
        "{}, in the future; is the time zone right?",
        dated()
    );
    Ok(time)
}

/// That which gets a device's fix. One that has been moved to the `current` vehicle may still hold
/// fixes from its last.
pub fn vehicle_at(time: Millis, device: Id, current: Id, master: &Snapshot) -> Result<Id> {
    let then = master.device(device, time).map_or(NOBODY, |it| it.vehicle);
    ensure!(
        then != NOBODY,
        "it was in no vehicle at {}",
        to_timestamp(time)
    );
    // Or its new owner could write to the records of the old.
    ensure!(
        [NOBODY, then].contains(&current) || master.company_of(then) == master.company_of(current),
        "it was another company's at {}",
        to_timestamp(time)
    );
    Ok(then)
}

pub struct Decode(pub Arc<Master>);

/// Whoever has accepted an item may be another process, with newer master data.
fn may_be_ahead(item: &Item<'_>, master: &Snapshot) -> bool {
    match item.content {
        // An import often comes right after the commands that it depends on.
        Content::Imported => true,
        Content::Message(_) => {
            master.device(item.subject, item.received).is_none() && !master.is_removed(item.subject)
        }
        Content::Stranger | Content::ImportEnd | Content::Retracted => false,
    }
}

impl Bolt for Decode {
    type In = Upload;
    type Out = Message;
    type State = Transient<Vec<Fix>>;

    fn execute(&self, upload: &Upload, task: &mut Task<Self>) -> Result<(), Failure> {
        let (mut rest, mut messages) = (&upload.items[..], Messages::default());
        self.0.keep_fresh().map_err(Failure::retry)?;
        let (mut master, mut has_caught_up) = (self.0.read(), false);
        while !rest.is_empty() {
            let item = Item::take(&mut rest).map_err(Failure::reject)?;
            if !has_caught_up && may_be_ahead(&item, &master) {
                drop(master);
                self.0.refresh().map_err(Failure::retry)?;
                (master, has_caught_up) = (self.0.read(), true);
            }
            messages
                .add(&item, &master, &mut task.state)
                .map_err(Failure::reject)?;
        }
        // An emit may wait, and nothing may keep the master data from changing for long.
        drop(master);
        messages.emit(&mut task.out);
        Ok(())
    }
}

/// What has been made of one upload.
#[derive(Default)]
struct Messages {
    messages: Vec<Message>,
    rows: Vec<Row>,
}

impl Messages {
    fn add(&mut self, item: &Item<'_>, master: &Snapshot, fixes: &mut Vec<Fix>) -> Result<()> {
        let Item {
            subject,
            received,
            payload,
            ..
        } = *item;
        match item.content {
            Content::Message(format) => {
                // It may have been removed since, with a date in the past.
                let Some(device) = master.device(subject, received) else {
                    return Ok(());
                };
                fixes.clear();
                if let Err(cause) =
                    fleet_protocols::decode(format, payload, &device.settings, received, fixes)
                {
                    self.fault(item, FaultKind::Message, cause);
                }
                if device.vehicle != NOBODY {
                    self.readings_of(device.vehicle, received);
                }
                fixes
                    .iter()
                    .for_each(|fix| self.add_fix(*fix, item, device.vehicle, master));
            }
            Content::Stranger => {
                let text = str::from_utf8(payload)?;
                let (address, device) =
                    text.split_once(' ').context("a stranger has no address")?;
                let address = (!address.is_empty()).then(|| address.into());
                self.rows.push(Row::Stranger {
                    device: device.into(),
                    address,
                    time: received,
                });
            }
            // A file says nothing of whether the device is alive.
            Content::Imported => {
                Chunk::from_bytes(payload.into()).unpack(self.readings_of(subject, 0))?
            }
            Content::Retracted => {
                let mut readings = Vec::new();
                Chunk::from_bytes(payload.into()).unpack(&mut readings)?;
                self.messages.push(Message {
                    vehicle: subject,
                    news: News::Retracted(readings),
                });
            }
            Content::ImportEnd => {
                let news = News::Imported(i64::from_le_bytes(payload.try_into()?));
                self.messages.push(Message {
                    vehicle: subject,
                    news,
                });
            }
        }
        Ok(())
    }

    fn add_fix(&mut self, fix: Fix, item: &Item<'_>, current: Id, master: &Snapshot) {
        let time = match vet_time(fix.time, item.received) {
            Ok(time) => time,
            Err(cause) => return self.fault(item, FaultKind::Clock, cause),
        };
        match vehicle_at(time, item.subject, current, master) {
            Err(cause) => self.fault(item, FaultKind::Vehicle, cause),
            Ok(vehicle) => {
                let reading = Reading {
                    fix: Fix { time, ..fix },
                    is_late: item.received - time > LATE_AFTER,
                };
                let heard = if vehicle == current { item.received } else { 0 };
                self.readings_of(vehicle, heard).push(reading);
            }
        }
    }

    /// Those of the last message, which is made if it is for another vehicle.
    fn readings_of(&mut self, vehicle: Id, heard: Millis) -> &mut Vec<Reading> {
        let fits =
            |last: &Message| last.vehicle == vehicle && matches!(last.news, News::Heard { .. });
        if !self.messages.last().is_some_and(fits) {
            let news = News::Heard {
                time: heard,
                readings: Vec::new(),
            };
            self.messages.push(Message { vehicle, news });
        }
        let Some(Message {
            news: News::Heard { time, readings },
            ..
        }) = self.messages.last_mut()
        else {
            unreachable!("it has just been seen or made")
        };
        *time = heard.max(*time);
        readings
    }

    /// Not a dead letter, as one broken device can send these without end.
    fn fault(&mut self, item: &Item<'_>, kind: FaultKind, cause: impl ToString) {
        let (device, time) = (item.subject, item.received);
        self.rows.push(Row::Fault {
            device,
            kind,
            time,
            cause: cause.to_string(),
        });
    }

    fn emit(self, out: &mut Output<Message>) {
        self.rows
            .into_iter()
            .for_each(|row| out.emit_to(NOTES, row));
        for mut message in self.messages {
            if let News::Heard { readings, .. } = &mut message.news {
                Reading::sort_and_dedup(readings);
            }
            out.emit(message);
        }
    }
}
