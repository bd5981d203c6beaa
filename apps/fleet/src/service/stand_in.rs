//! A command that needs the topology runs it itself, if that is safe and no service does.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rainband::Running;

use super::{Lease, Service, has_own_records, has_used_shared_log, note_sinks, pause};
use crate::database::is_away;
use crate::home::Home;
use crate::pipeline::STATE;
use crate::raw_log::Retention;
use crate::records::{self, History};

const REMIND_AFTER: Duration = Duration::from_secs(15);

/// Whether the topology is one that runs from this directory, and reads this raw log.
pub(super) fn is_local(home: &Home) -> Result<bool> {
    match (&home.database, &home.raw_log) {
        // It may well be a cluster's.
        (Some(_), Some(_)) => Ok(false),
        (None, Some(_)) => Ok(true),
        (_, None) if has_used_shared_log(&home.data) => Ok(false),
        (None, None) => Ok(true),
        (Some(_), None) if has_own_records(&home.data) => Ok(false),
        (Some(_), None) => {
            let db = records::open(home)?;
            // Read first, as a state is there before its first commit is.
            let head = "SELECT 1 FROM rainband_heads WHERE sink = ?";
            let has_run = db.exists(head, [records::SINK])?;
            // A first start ties the database to a directory, so that must have been made for it.
            let is_here = match has_run {
                true => home.data.join(STATE).is_dir(),
                false => home.data.is_dir(),
            };
            Ok(is_here && !Lease::has_workers(&db)?)
        }
    }
}

/// If no topology runs, the next has a sink for each private database. Returns whether that is so.
pub fn note_sinks_if_idle(home: &Home) -> Result<bool> {
    if is_local(home)?
        && let Some(service) = Service::open(home, Retention::KEEP_ALL)?
    {
        let private = service.master.read().private_companies();
        return note_sinks(home, &private).map(|()| true);
    }
    Ok(false)
}

/// Waits for the topology. If none is running and its state is in the directory, it runs in this process.
pub fn work_until(home: &Home, is_done: impl Fn(&History) -> Result<bool>) -> Result<()> {
    let (history, mut own) = (History::open(home)?, None::<(Running, Service)>);
    let is_done = || is_done(&history).or_else(|it| is_away(&it).then_some(false).ok_or(it));
    let may_run = is_local(home)?;
    let is_in_doubt = home.database.is_some() || !may_run;
    let mut reminder = is_in_doubt.then(|| Instant::now() + REMIND_AFTER);
    // Not asked again after the stop, as closing may leave new work pending.
    let has_got_there = loop {
        let has_stopped = (own.as_ref()).is_some_and(|(it, _)| it.control().is_finished());
        if is_done()? {
            break true;
        } else if has_stopped {
            break false;
        }
        if own.is_none() && may_run {
            let start = |service: Service| anyhow::Ok((service.start()?, service));
            own = Service::open(home, Retention::KEEP_ALL)?
                .map(start)
                .transpose()?;
        }
        if own.is_none() && reminder.take_if(|due| *due < Instant::now()).is_some() {
            eprintln!("note: still waiting for the topology; does it run, on this raw log?");
        }
        std::thread::sleep(pause(home));
    };
    if let Some((running, _service)) = own {
        running.control().stop();
        running.wait()?;
    }
    ensure!(has_got_there, "the topology has stopped");
    Ok(())
}
