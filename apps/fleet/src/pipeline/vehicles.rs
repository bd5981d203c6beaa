//! The stage that is keyed by vehicle.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rainband::{Bolt, Failure, PerKey, Task, Transient};

use super::archive::Archive;
use super::refold::Refold;
use super::track::{Track, Tracker};
use super::tuples::{Message, News, Owner, Row};
use crate::analysis::SILENCE;
use crate::master::{Id, Master, Profile};
use crate::time::{NEVER, from_system, to_system};

pub struct Analyse {
    data: PathBuf,
    master: Arc<Master>,
}

impl Analyse {
    pub fn new(data: &Path, master: &Arc<Master>) -> Self {
        Self {
            data: data.into(),
            master: master.clone(),
        }
    }

    fn profile(&self, vehicle: Id) -> Result<(Owner, Profile), Failure> {
        let find = || self.master.read().profile(vehicle);
        // An import can come sooner than the news of its vehicle.
        let profile = match find() {
            None => self
                .master
                .refresh()
                .map(|()| find())
                .map_err(Failure::retry)?,
            found => found,
        };
        let lost = || Failure::stop(format_args!("the master data has lost vehicle {vehicle}"));
        let profile = profile.ok_or_else(lost)?;
        Ok((
            Owner {
                company: profile.company(),
                vehicle,
            },
            profile,
        ))
    }
}

/// Sets the current vehicle's timer, unless it has one that is soon enough.
fn set_timer(tracks: &mut PerKey<Id, Track>) {
    let head = &mut tracks.value().head;
    let silence = (!head.is_silent).then_some(head.heard + SILENCE);
    let due = [
        head.store_at,
        head.publish_at,
        head.backlog.map(|it| it.due),
        silence,
    ]
    .into_iter()
    .flatten()
    .min();
    if let Some(due) = due.filter(|&due| head.wake_at.is_none_or(|set| due < set)) {
        if let Some(later) = head.wake_at.replace(due) {
            tracks.cancel_timer(to_system(later));
        }
        tracks.set_timer(to_system(due));
    }
}

impl Bolt for Analyse {
    type In = Message;
    type Out = Row;
    type State = (PerKey<Id, Track>, Transient<Archive>);

    fn execute(&self, message: &Message, task: &mut Task<Self>) -> Result<(), Failure> {
        let (tracks, out) = (&mut task.state.0, &mut task.out);
        if let News::Revised(stale) = message.news
            && tracks
                .get()
                .and_then(|it| it.head.carry.last())
                .is_none_or(|last| last.time < stale.from)
        {
            return Ok(());
        }
        let ((owner, profile), now) = (self.profile(message.vehicle)?, from_system(out.now()));
        let mut tracker = Tracker {
            owner,
            neighbours: tracks.len(),
            track: tracks.value(),
            out,
            now,
        };
        match message.news {
            News::Heard { time, ref readings } => {
                tracker.take(readings, &profile).map_err(Failure::stop)?;
                tracker.track.head.heard = time.max(tracker.track.head.heard);
                tracker.show_live();
            }
            News::Revised(stale) => tracker.fold_again(Some(stale)),
            News::Imported(id) => {
                tracker.flush(NEVER).map_err(Failure::stop)?;
                tracker
                    .track
                    .head
                    .backlog
                    .iter_mut()
                    .for_each(|backlog| backlog.due = now);
                tracker.out.emit(Row::Import {
                    vehicle: owner.vehicle,
                    id,
                });
            }
        }
        set_timer(tracks);
        Ok(())
    }

    fn timer(&self, due: SystemTime, task: &mut Task<Self>) -> Result<(), Failure> {
        let ((tracks, archive), out) = (&mut task.state, &mut task.out);
        let (owner, profile) = self.profile(*tracks.key())?;
        let now = from_system(out.now().max(due));
        let mut tracker = Tracker {
            owner,
            neighbours: tracks.len(),
            track: tracks.value(),
            out,
            now,
        };
        tracker.track.head.wake_at = None;
        if let Some(mut backlog) = tracker.track.head.backlog.filter(|it| it.due <= now) {
            let track = &*tracker.track;
            let plan = |history: &_| Refold::plan(owner.vehicle, track, &profile, history);
            match archive.consult(&self.data, track.head.stored_in, tracker.out, plan) {
                Ok(refold) => refold.apply(&mut tracker),
                Err(wait) => {
                    (backlog.due, backlog.latest) = (now + wait, now + wait);
                    tracker.track.head.backlog = Some(backlog);
                }
            }
        }
        tracker.flush(now).map_err(Failure::stop)?;
        if !tracker.track.head.is_silent && now >= tracker.track.head.heard + SILENCE {
            tracker.show_live();
        }
        set_timer(tracks);
        Ok(())
    }

    fn close(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        let (out, mut result) = (&mut task.out, Ok(()));
        let (now, neighbours) = (from_system(out.now()), task.state.0.len());
        task.state.0.update_all(|&vehicle, track| {
            if result.is_ok() && track.head.store_at.or(track.head.publish_at).is_some() {
                result = self.profile(vehicle).and_then(|(owner, _)| {
                    Tracker {
                        owner,
                        track,
                        out,
                        now,
                        neighbours,
                    }
                    .flush(NEVER)
                    .map_err(Failure::stop)
                });
            }
        });
        result
    }
}
