//! Keeps one seat's worker process running.

use std::io::Write;
use std::process::Child;
use std::thread;
use std::time::{Duration, Instant};

use super::{Local, launcher};
use crate::Error;
use crate::keeper::Tree;
use crate::records::{Phase, Record, Stage, Trouble};
use crate::worker::{HOPELESS_AFTER, Post, back_off};

const LOOK_EVERY: Duration = Duration::from_millis(20);
/// How long a worker may be without its lease: at its start, and after its session has expired.
const TO_APPEAR: Duration = Duration::from_secs(30);
const TO_RETURN: Duration = Duration::from_secs(2);
/// How long it may take to leave; and after a kill, which waits for the topology to drain.
const TO_LEAVE: Duration = Duration::from_secs(10);
const TO_DIE: Duration = Duration::from_secs(75);

struct Supervisor<'a> {
    local: &'a Local,
    post: Post,
    /// Since the worker last ran well.
    failures: u32,
}

/// Returns when the seat is gone, and so is its process.
pub(super) fn run(local: &Local, post: Post) {
    let mut supervisor = Supervisor {
        local,
        post,
        failures: 0,
    };
    while let Some(record) = supervisor.seated() {
        if std::mem::replace(&mut supervisor.post.release, record.release.number)
            != record.release.number
        {
            supervisor.failures = 0;
        }
        if let Err(error) = supervisor.run_once(&record) {
            supervisor.note_failure(&error);
            // An outage should not be followed by a long wait.
            let limit = if matches!(error, Error::Unavailable(_)) {
                5
            } else {
                u32::MAX
            };
            supervisor.is_unwanted_within(back_off(supervisor.failures.min(limit)));
        }
    }
    supervisor.set_trouble(None);
}

impl Supervisor<'_> {
    fn seated(&self) -> Option<Record> {
        let record = self.local.keeper.tree().topology(&self.post.topology)?;
        (self.post.is_seated_in(&record)
            && record.stage == Stage::Running
            && !self.local.is_leaving())
        .then_some(record)
    }

    /// Waits for so long, unless the process that it has last started is no longer wanted.
    fn is_unwanted_within(&self, time: Duration) -> bool {
        let is_wanted = |tree: &Tree| {
            tree.topology(&self.post.topology)
                .is_some_and(|it| self.post.is_wanted_by(&it))
        };
        let found = self.local.keeper.wait_for(time, |tree| {
            (!is_wanted(tree) || self.local.is_leaving()).then_some(())
        });
        found.is_some()
    }

    fn run_once(&mut self, record: &Record) -> Result<(), Error> {
        let (mut child, output) = self
            .local
            .start_worker(&record.release.launch, &self.post)?;
        log::info!(
            "worker {} of `{}` is process {}",
            self.post.worker,
            self.post.topology,
            child.id()
        );
        let log = self.local.log_of(&self.post.topology, self.post.worker);
        let logging = thread::spawn(move || log.record(output));
        let ended = self.watch(&mut child);
        launcher::end(&mut child);
        ended.map_err(|cause| {
            // A process that it has started may still hold the pipe.
            let since = Instant::now();
            while !logging.is_finished() && since.elapsed() < 5 * LOOK_EVERY {
                thread::sleep(Duration::from_millis(1));
            }
            let last = logging.is_finished().then(|| logging.join().ok()).flatten();
            Error::Invalid(match last.filter(|_| !cause.contains("SIGKILL")) {
                Some(line) if !line.is_empty() => format!("{cause}; its last words: {line}"),
                _ => cause,
            })
        })
    }

    /// Returns when the process has ended or has to, and fails if it should have gone on.
    fn watch(&mut self, child: &mut Child) -> Result<(), String> {
        let (keeper, name) = (&self.local.keeper, self.post.topology.clone());
        let (mut tree, mut seen) = (keeper.tree(), None);
        let (mut lease_due, mut leave_by) = (Instant::now() + TO_APPEAR, None);
        let mut is_present = false;
        loop {
            let now = Instant::now();
            if seen.replace(tree.revision) != Some(tree.revision) {
                let presence = tree
                    .presence(&name, Some(&self.post.seat))
                    .filter(|it| it.pid == child.id());
                is_present = presence.is_some();
                if presence.is_some_and(|it| it.phase >= Phase::Running) {
                    self.set_trouble(None);
                }
                if tree
                    .topology(&name)
                    .is_some_and(|record| tree.phase(&name, &record) >= Phase::Steady)
                    && is_present
                {
                    self.failures = 0;
                }
                if leave_by.is_none() {
                    leave_by = self
                        .time_to_leave(tree.topology(&name), child)
                        .map(|time| now + time);
                }
            }
            if is_present {
                lease_due = now + TO_RETURN;
            } else if tree.session.is_none() {
                lease_due = lease_due.max(now + TO_RETURN);
            }
            match (
                child.try_wait().map_err(|error| error.to_string())?,
                leave_by,
            ) {
                (Some(_), Some(_)) => return Ok(()),
                // It may have seen a change of its record first.
                (Some(status), None)
                    if status.success() && self.is_unwanted_within(TO_RETURN / 4) =>
                {
                    return Ok(());
                }
                (Some(status), None) => {
                    return Err(format!("its process has ended, with {status}"));
                }
                (None, Some(time)) if now >= time.min(lease_due) => return Ok(()),
                (None, None) if now >= lease_due => {
                    return Err("its process has stopped answering, and got SIGKILL".into());
                }
                (None, _) => tree = keeper.tree_after(tree.revision, LOOK_EVERY),
            }
        }
    }

    /// If the process should leave, how long it has. It follows its record itself.
    fn time_to_leave(&self, record: Option<Record>, child: &mut Child) -> Option<Duration> {
        match record {
            _ if self.local.is_leaving() => {
                _ = child.stdin.as_mut().map(|input| input.write_all(b"\n"))
            }
            Some(record) if self.post.is_wanted_by(&record) => return None,
            Some(record) if record.is_dying() => return Some(TO_DIE),
            // New code is fetched while the old leaves.
            Some(record) if self.post.is_seated_in(&record) => {
                _ = self.local.shelf.open(&record.release.launch.code)
            }
            _ => {}
        }
        Some(TO_LEAVE)
    }

    fn note_failure(&mut self, error: &Error) {
        self.failures = self.failures.saturating_add(1);
        let cause = format!(
            "worker {} on {}: {error}",
            self.post.worker, self.local.name
        );
        log::warn!("`{}`: {cause}", self.post.topology);
        // One crash is mended before anyone could look.
        if self.failures > 1 {
            let is_hopeless = self.failures >= HOPELESS_AFTER && matches!(error, Error::Invalid(_));
            self.set_trouble(Some(Trouble {
                release: self.post.release,
                cause,
                is_hopeless,
            }));
        }
    }

    fn set_trouble(&self, trouble: Option<Trouble>) {
        let (path, mut troubles) = (
            self.post.seat.path(&self.post.topology),
            self.local.troubles.lock(),
        );
        if troubles.get(&path) != trouble.as_ref() {
            troubles.remove(&path);
            troubles.extend(trouble.map(|trouble| (path, trouble)));
            self.local.keeper.nudge();
        }
    }
}
