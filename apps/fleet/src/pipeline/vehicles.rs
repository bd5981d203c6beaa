//! The stage that is keyed by vehicle.

use std::sync::Arc;
use std::time::SystemTime;

use rainband::{Bolt, Failure, Output, PerKey, Task, Transient};

use super::archive::Archive;
use super::forget;
use super::refold::Refold;
use super::track::{Track, Tracker};
use super::tuples::{CrewMessage, CrewNews, Message, NOTES, News, Row, TRIPS};
use crate::analysis::SILENCE;
use crate::home::Home;
use crate::master::{Id, Master, Profile};
use crate::records::Crew;
use crate::time::{Millis, NEVER, from_system, to_system};

pub struct Analyse {
    home: Home,
    master: Arc<Master>,
    /// The companies whose own databases have a sink.
    private: Vec<Id>,
}

impl Analyse {
    pub fn new(home: &Home, master: &Arc<Master>, private: &[Id]) -> Self {
        Self {
            home: home.clone(),
            master: master.clone(),
            private: private.into(),
        }
    }

    /// `None` if its company has been removed.
    fn profile(&self, vehicle: Id) -> Result<Option<Profile>, Failure> {
        let find = || {
            let master = self.master.read();
            let profile = master.profile(vehicle);
            (profile.is_some() || master.is_removed(vehicle)).then_some(profile)
        };
        if let Some(found) = find() {
            return Ok(found);
        }
        // An import can come sooner than the news of its vehicle.
        self.master.refresh().map_err(Failure::retry)?;
        let lost = || Failure::stop(format_args!("the master data has lost vehicle {vehicle}"));
        find().ok_or_else(lost)
    }

    /// Without its own, a private company's rows would go to the shared database.
    fn check_sink(&self, company: Id) -> Result<(), Failure> {
        let is_private = self.master.read().private_database(company).is_some();
        match is_private && !self.private.contains(&company) {
            false => Ok(()),
            true => Err(Failure::stop(format_args!(
                "company {company} has got a database of its own since this topology was made; \
                 start `fleet serve` again, or run `fleet upgrade`. Nothing is lost"
            ))),
        }
    }

    fn wake(
        &self,
        due: Millis,
        mut tracker: Tracker<'_>,
        archive: &mut Archive,
    ) -> anyhow::Result<()> {
        let now = tracker.now.max(due);
        (tracker.now, tracker.track.head.wake_at) = (now, None);
        if let Some(mut backlog) = tracker.track.head.backlog.filter(|it| it.due <= now) {
            let (vehicle, track, profile) =
                (tracker.owner.vehicle, &*tracker.track, tracker.profile);
            let company = tracker.owner.company;
            let plan = |history: &_| Refold::plan(vehicle, track, profile, history);
            match archive.consult(&self.home, company, track.head.stored_in, tracker.out, plan) {
                Ok(refold) => refold.apply(&mut tracker),
                Err(wait) => {
                    (backlog.due, backlog.latest) = (now + wait, now + wait);
                    tracker.track.head.backlog = Some(backlog);
                }
            }
        }
        if !tracker.track.head.is_silent && now >= tracker.track.head.heard + SILENCE {
            tracker.show_live();
        }
        tracker.flush(now)
    }
}

fn hear(news: &News, mut tracker: Tracker<'_>) -> anyhow::Result<()> {
    match *news {
        News::Heard { time, ref readings } => {
            tracker.take(readings)?;
            tracker.track.head.heard = time.max(tracker.track.head.heard);
            tracker.show_live();
        }
        News::Retracted(ref readings) => tracker.take_back(readings)?,
        News::Revised(stale, _) => {
            if tracker
                .track
                .head
                .carry
                .last()
                .is_some_and(|last| last.time >= stale.from)
            {
                tracker.fold_again(Some(stale));
            }
        }
        News::Imported(id) => {
            tracker.flush(NEVER)?;
            if let Some(backlog) = &mut tracker.track.head.backlog {
                backlog.due = tracker.now;
            }
            let vehicle = tracker.owner.vehicle;
            tracker.out.emit_to(NOTES, Row::Import { vehicle, id });
        }
        News::Removed(_) => {}
    }
    Ok(())
}

fn pass_on_removal(id: Id, company: Id, out: &mut Output<Row>) {
    if id == company {
        return out.emit_to(NOTES, Row::Forgotten(company));
    }
    for crew in [Crew::Vehicle(id), Crew::Driver(id)] {
        let news = CrewNews::Removed(company);
        out.emit_to(TRIPS, CrewMessage { crew, news });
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
        let (tracks, vehicle) = (&mut task.state.0, message.vehicle);
        match message.news {
            News::Revised(_, serial) => {
                // On a cluster, another process has read it.
                self.master.catch_up(serial).map_err(Failure::retry)?;
                if tracks.get().is_none() {
                    return Ok(());
                }
            }
            News::Removed(company) => {
                forget(tracks, company, &self.master)?;
                pass_on_removal(vehicle, company, &mut task.out);
                return Ok(());
            }
            _ => {}
        }
        let Some(profile) = self.profile(vehicle)? else {
            return Ok(());
        };
        self.check_sink(profile.company())?;
        let tracker = Tracker::new(
            vehicle,
            &profile,
            tracks.len(),
            tracks.value(),
            &mut task.out,
        );
        (tracker.and_then(|tracker| hear(&message.news, tracker))).map_err(Failure::stop)?;
        set_timer(tracks);
        Ok(())
    }

    fn timer(&self, due: SystemTime, task: &mut Task<Self>) -> Result<(), Failure> {
        let ((tracks, archive), out) = (&mut task.state, &mut task.out);
        let (vehicle, due) = (*tracks.key(), from_system(due));
        let Some(profile) = self.profile(vehicle)? else {
            return Ok(());
        };
        let tracker = Tracker::new(vehicle, &profile, tracks.len(), tracks.value(), out);
        (tracker.and_then(|tracker| self.wake(due, tracker, archive))).map_err(Failure::stop)?;
        set_timer(tracks);
        Ok(())
    }

    fn flush(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        task.out.emit_to(NOTES, Row::EndOfTransaction);
        Ok(())
    }

    fn close(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        let (neighbours, mut result) = (task.state.0.len(), Ok(()));
        task.state.0.update_all(|&vehicle, track| {
            if result.is_ok() && track.head.store_at.or(track.head.publish_at).is_some() {
                result = self.profile(vehicle).and_then(|profile| {
                    let Some(profile) = profile else {
                        return Ok(());
                    };
                    let tracker = Tracker::new(vehicle, &profile, neighbours, track, &mut task.out);
                    tracker
                        .and_then(|mut it| it.flush(NEVER))
                        .map_err(Failure::stop)
                });
            }
        });
        result
    }
}
