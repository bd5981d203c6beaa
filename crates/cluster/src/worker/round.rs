//! One round: a worker's tasks from their start to their end.

use std::num::NonZero;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rainband_core::operate::share::{HEAD, Share, Terminal};
use rainband_core::{Control, Error, Running};

use super::{ConsolePlace, Worker, build};
use crate::keeper::Tree;
use crate::mesh::{Member, Mesh};
use crate::records::{Phase, Record, Trouble};

const LOOK_EVERY: Duration = Duration::from_millis(100);
const REPORT_EVERY: Duration = Duration::from_millis(500);
/// A round that has lasted this long shows that its code can start.
const STEADY_AFTER: Duration = Duration::from_secs(2);
/// For tuple trees to finish before another round, and for the last frames to leave.
const DRAINING: Duration = Duration::from_secs(2);
const PARTING: Duration = Duration::from_millis(500);

const TO_START: Duration = Duration::from_secs(120);

/// A call that hangs cannot be given up on, but its process can.
fn end_unless_dropped_within(time: Duration) -> mpsc::Sender<()> {
    let (guard, dropped) = mpsc::channel();
    std::thread::spawn(move || {
        if dropped.recv_timeout(time) == Err(mpsc::RecvTimeoutError::Timeout) {
            log::error!("the topology and its components have not started in {time:?}");
            std::process::exit(1);
        }
    });
    guard
}

/// Why a round is ended.
enum Parting {
    Broken,
    /// Only this worker leaves, which the others take as they would a crash.
    Alone,
    Replaced,
    Killed,
}

impl Worker<'_> {
    /// It fails only for a cause of its own, and not for the loss of another worker.
    pub(super) fn play(&mut self, record: Record) -> Result<(), String> {
        let own = Member {
            topology: record.id,
            round: record.round,
            worker: self.post.worker,
            epoch: self.post.seat.epoch,
        };
        log::info!(
            "worker {} of {} starts round {}",
            own.worker,
            record.seats.len(),
            own.round
        );
        let mesh = Mesh::new(own, record.seats.len());
        let (running, terminal) = self.start_tasks(&record, &mesh)?;
        let keeper = self.keeper.clone();
        let linking = mesh.connect(terminal.clone(), &self.port, move || keeper.nudge());
        let console = linking
            .map_err(|error| error.to_string())
            .and_then(|()| self.serve(&running));

        let parting = match console {
            Ok(_) => self.watch(record, &running, &terminal, &mesh),
            Err(_) => Parting::Broken,
        };
        let is_broken = matches!(parting, Parting::Broken);
        match parting {
            Parting::Broken => terminal.interrupt("it cannot go on".into()),
            Parting::Alone => terminal.interrupt("it leaves its seat".into()),
            Parting::Replaced => terminal.retire(DRAINING),
            Parting::Killed => running.stop(),
        }
        if terminal.is_broken() {
            mesh.close(Duration::ZERO);
        }
        if is_broken {
            self.call_new_round(own.round);
        }
        let can_finish = matches!(parting, Parting::Killed) && mesh.unreached().is_empty();
        let (since, limit) = (
            Instant::now(),
            if can_finish { Duration::MAX } else { DRAINING },
        );
        let ended = running.wait_with(|_| {
            // Tasks would wait for ever for the end of a worker that is not there.
            if since.elapsed() > limit {
                terminal.interrupt("another worker has not drained".into());
            }
        });
        mesh.close(PARTING);
        console?;
        match ended {
            Ok(_) => Ok(()),
            Err(Error::Interrupted(cause)) => {
                log::info!("round {} is over, as {cause}", own.round);
                Ok(())
            }
            Err(error) => {
                if matches!(error, Error::MostlyRejected { .. }) {
                    self.halt(&error.to_string());
                }
                Err(error.to_string())
            }
        }
    }

    fn start_tasks(
        &self,
        record: &Record,
        mesh: &Arc<Mesh>,
    ) -> Result<(Running, Terminal), String> {
        let _watched = end_unless_dropped_within(TO_START);
        let topology = build(
            self.program,
            record.release.default_tasks,
            !record.release.has_committed,
        )?;
        if topology.thread_count() == record.release.default_tasks {
            let beside = record
                .seats
                .iter()
                .flatten()
                .filter(|seat| seat.node == self.post.seat.node);
            let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
            topology.threads(cores.div_ceil(beside.count()));
        }
        if record.release.profile.is_transactional {
            self.vault.preload();
        }
        let share = Share {
            worker: self.post.worker,
            workers: record.seats.len(),
            layout: record.release.layout.clone(),
            is_active: record.is_active,
            identity: record.id,
            transport: mesh.transport(),
            vault: self.vault.clone(),
        };
        topology
            .start_share(share)
            .map_err(|error| error.to_string())
    }

    fn serve(&mut self, run: &Control) -> Result<Option<Box<dyn std::any::Any>>, String> {
        if self.post.worker != HEAD {
            return Ok(None);
        }
        let credentials = self.post.credentials.as_ref();
        let (port, serving) = self.program.serve(
            run,
            ConsolePlace {
                address: self.post.listen,
                credentials,
            },
        )?;
        self.presence.console = Some(crate::records::url(
            (self.post.advertise, port).into(),
            credentials,
        ));
        Ok(Some(serving))
    }

    /// Follows the record, and shows how the round goes, until it has to end.
    fn watch(
        &mut self,
        mut record: Record,
        run: &Control,
        terminal: &Terminal,
        mesh: &Mesh,
    ) -> Parting {
        let (round, mut tree, mut seen) = (record.round, self.keeper.tree(), None);
        let (mut running_since, mut reported) = (None, Instant::now());
        loop {
            if seen.replace(tree.revision) != Some(tree.revision) {
                let Some(latest) = tree.topology(&self.post.topology) else {
                    return Parting::Replaced;
                };
                if latest.is_dying() && self.post.is_seated_in(&latest) {
                    return Parting::Killed;
                } else if latest.round != round {
                    return Parting::Replaced;
                } else if !self.post.is_wanted_by(&latest) || self.is_dismissed.load(SeqCst) {
                    // It cannot drain while others go on sending to it.
                    return if latest.seats.len() > 1 {
                        Parting::Alone
                    } else {
                        Parting::Replaced
                    };
                }
                match (record.is_active, latest.is_active) {
                    (false, true) => run.activate(),
                    (true, false) => run.deactivate(),
                    _ => {}
                }
                record = latest;
                self.locate_peers(&tree, &record, mesh);
            }
            if terminal.is_broken() {
                return Parting::Broken;
            }

            let ((has_tasks, has_decided), is_linked) =
                (terminal.progress(), mesh.unreached().is_empty());
            let is_running = is_linked && (has_tasks || run.is_finished());
            running_since = running_since.or(is_running.then(Instant::now));
            let is_steady = has_decided
                || running_since.is_some_and(|since: Instant| since.elapsed() > STEADY_AFTER);
            if is_steady {
                (self.failures, self.faults, self.presence.trouble) = (0, 0, None);
                self.vault.unload();
            }
            if let Some(cause) = mesh.trouble() {
                self.presence.trouble = Some(Trouble {
                    release: self.post.release,
                    cause,
                    is_hopeless: false,
                });
            }
            if is_linked && reported.elapsed() >= REPORT_EVERY {
                terminal.report();
                reported = Instant::now();
            }
            (self.presence.round, self.presence.cut_off) = (round, mesh.cut_off());
            self.presence.phase = match () {
                () if !is_linked || running_since.is_none() => Phase::Starting,
                () if run.is_finished() && !terminal.is_broken() => Phase::Finished,
                () if is_steady => Phase::Steady,
                () => Phase::Running,
            };
            self.show(&tree);
            tree = self.keeper.tree_after(tree.revision, LOOK_EVERY);
        }
    }

    fn locate_peers(&self, tree: &Tree, record: &Record, mesh: &Mesh) {
        for (peer, seat) in record.seats.iter().enumerate() {
            let address = tree
                .presence(&self.post.topology, seat.as_ref())
                .map(|it| it.address);
            mesh.locate(peer, seat.as_ref().map(|seat| seat.epoch), address);
        }
    }
}
