//! Looks at a run once a second, and posts what it sees on a board.

mod bottleneck;
mod diagnosis;
mod history;
mod hot_keys;
mod stalls;
mod status;
mod words;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

pub(crate) use history::{History, Reading};
use hot_keys::HotKeys;
use parking_lot::Mutex;
use rainband_core::operate::{Observation, Observer};
use rainband_core::{Control, Time};
pub(crate) use status::{count_rows, latency, phase};

use crate::model::{ComponentDetail, Health, Status};

const PERIOD: Duration = Duration::from_secs(1);
/// With very many tasks it looks less often, so that it takes one part in so many of a core at most.
const SHARE: u32 = 50;
/// Rates and findings go by so many looks.
const LOOKS: usize = 6;
/// A stall is in the log when it begins, and then this often.
const LOG_EVERY: Duration = Duration::from_secs(30);

/// What the monitor has seen.
pub(crate) struct Board {
    latest: Mutex<Arc<Snapshot>>,
    pub history: Mutex<History>,
}

/// One look, and what follows from it.
pub(crate) struct Snapshot {
    pub seen: Arc<Observation>,
    pub status: Status,
    /// For each component.
    pub details: Vec<ComponentDetail>,
}

impl Board {
    pub(crate) fn latest(&self) -> Arc<Snapshot> {
        self.latest.lock().clone()
    }
}

impl Snapshot {
    /// The date of a moment of the run.
    pub(crate) fn date(&self, moment: Duration) -> i64 {
        (Time(self.status.started) + moment).0
    }
}

/// The latest look, and those just before it.
#[derive(Clone, Copy)]
struct Recent<'a>(&'a VecDeque<Arc<Observation>>);

impl<'a> Recent<'a> {
    fn now(self) -> &'a Observation {
        self.0.back().expect("there has been a look")
    }

    fn then(self) -> &'a Observation {
        self.0.front().expect("there has been a look")
    }

    /// Zero until there have been two looks.
    fn rate(self, growth: f64) -> f64 {
        let seconds = (self.now().elapsed - self.then().elapsed).as_secs_f64();
        if seconds > 0.0 { growth / seconds } else { 0.0 }
    }
}

/// Its thread ends when it is dropped.
pub(crate) struct Monitor {
    pub board: Arc<Board>,
    thread: Option<(Sender<()>, JoinHandle<()>)>,
}

struct Watcher {
    observer: Observer,
    started: Option<Time>,
    looks: VecDeque<Arc<Observation>>,
    hot_keys: Vec<HotKeys>,
    /// When the stall that is going on was last logged.
    stall_logged: Option<Instant>,
}

impl Monitor {
    pub(crate) fn start(run: &Control) -> Self {
        let mut watcher = Watcher {
            observer: run.observer(),
            started: None,
            looks: VecDeque::new(),
            hot_keys: Vec::new(),
            stall_logged: None,
        };
        let mut history = History::default();
        let board = Arc::new(Board {
            latest: Mutex::new(Arc::new(watcher.look(&mut history))),
            history: Mutex::new(history),
        });
        let ((stop, stopped), own) = (mpsc::channel(), board.clone());
        let watch = move || {
            let mut pause = PERIOD;
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let began = Instant::now();
                let snapshot = Arc::new(watcher.look(&mut own.history.lock()));
                *own.latest.lock() = snapshot;
                pause = PERIOD.max(began.elapsed() * SHARE).min(10 * PERIOD);
            }
        };
        let thread = thread::Builder::new()
            .name("rainband-console".into())
            .spawn(watch);
        let thread =
            thread.inspect_err(|error| log::warn!("the console's figures stand still: {error}"));
        Self {
            board,
            thread: thread.ok().map(|thread| (stop, thread)),
        }
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

impl Watcher {
    fn look(&mut self, history: &mut History) -> Snapshot {
        let seen = Arc::new(self.observer.look());
        let started = *self
            .started
            .get_or_insert_with(|| Time::from(SystemTime::now()) - seen.elapsed);
        self.looks.push_back(seen.clone());
        self.looks.drain(..self.looks.len().saturating_sub(LOOKS));
        history.add(&seen);
        self.hot_keys
            .resize_with(seen.components.len(), HotKeys::default);
        let recent = Recent(&self.looks);
        let detail = |(at, hot_keys): (usize, &mut HotKeys)| {
            hot_keys.add(&seen.components[at]);
            status::detail(recent, at, hot_keys.hottest())
        };
        let mut details = Vec::from_iter(self.hot_keys.iter_mut().enumerate().map(detail));
        let verdict = diagnosis::diagnose(recent, &details, history);
        for ComponentDetail { component, .. } in &mut details {
            let own = verdict
                .findings
                .iter()
                .filter(|it| it.component.as_ref() == Some(&component.name));
            component.health = own
                .map(|finding| finding.health)
                .fold(Health::Healthy, Health::max);
        }
        let status = status::status(recent, started, &details, verdict);
        self.log_stall(&status);
        Snapshot {
            seen,
            status,
            details,
        }
    }

    fn log_stall(&mut self, status: &Status) {
        if status.health != Health::Stalled {
            if self.stall_logged.take().is_some() {
                log::info!("the stall is over");
            }
        } else if self
            .stall_logged
            .is_none_or(|logged| logged.elapsed() >= LOG_EVERY)
        {
            self.stall_logged = Some(Instant::now());
            let stalls = status
                .findings
                .iter()
                .filter(|finding| finding.health == Health::Stalled);
            stalls.for_each(|stall| log::warn!("{}", stall.message));
        }
    }
}
