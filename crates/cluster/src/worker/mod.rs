//! A worker process. It runs its share of a topology, round after round, for as long as it has its
//! seat.

mod orders;
mod preload;
mod round;
mod vault;

use std::any::Any;
use std::io::Read;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

pub(crate) use orders::{Orders, Post};
pub(crate) use preload::TRANSACTION;
use rainband_core::{Control, Topology};
use vault::ClusterVault;

use crate::keeper::{Keeper, Tree};
use crate::mesh::{Port, Security};
use crate::records::{Phase, Presence, Record, Stage, Trouble, json, topology_path};
use crate::{Credentials, Error, store};

const LOOK_EVERY: Duration = Duration::from_millis(250);

/// After so many failures in a row, code is taken to be unable to start.
pub(crate) const HOPELESS_AFTER: u32 = 3;

/// What a worker needs from the program that it is in.
pub trait Program {
    /// Adds the components and the settings. It is called for each round, and `is_new` until this
    /// code has committed anything.
    fn build(&self, topology: &Topology, is_new: bool) -> Result<(), String>;

    /// Whether its topology is a file that it is given.
    fn runs_files(&self) -> bool;

    /// Starts the run's console. Returns its port, and what keeps it going.
    fn serve(&self, run: &Control, place: ConsolePlace<'_>) -> Result<(u16, Box<dyn Any>), String>;
}

/// Where a topology's console is to listen, on any port.
pub struct ConsolePlace<'a> {
    /// The address.
    pub address: IpAddr,
    /// With these, it needs their token and speaks TLS.
    pub credentials: Option<&'a Credentials>,
}

/// Does what the node that has started this process wants of it.
pub fn work(program: &dyn Program) -> Result<(), Error> {
    match Orders::received()? {
        Orders::Describe {
            is_file,
            default_tasks,
            into,
        } => {
            let topology = match is_file && !program.runs_files() {
                true => Err("only nodes that are the `rainband` binary run topology files".into()),
                false => build(program, default_tasks, true),
            };
            let profile = topology.and_then(|it| it.profile().map_err(|error| error.to_string()));
            std::fs::write(&into, json(&profile)).map_err(Error::at(into.display()))
        }
        Orders::Run(post) => Worker::start(program, *post).map(Worker::run),
    }
}

fn build(program: &dyn Program, default_tasks: usize, is_new: bool) -> Result<Topology, String> {
    let topology = Topology::new();
    program
        .build(topology.threads(default_tasks), is_new)
        .map(|()| topology)
}

/// The pause before the next try. The first is at once.
pub(crate) fn back_off(failures: u32) -> Duration {
    let back_off = rainband_core::Backoff {
        first: Duration::from_millis(100),
        ..Default::default()
    };
    match failures {
        0 | 1 => Duration::ZERO,
        _ => back_off.after(failures - 1),
    }
}

impl Post {
    pub(crate) fn is_seated_in(&self, record: &Record) -> bool {
        record.id == self.id && record.seat(self.worker) == Some(&self.seat)
    }

    /// Whether this very process should go on.
    pub(crate) fn is_wanted_by(&self, record: &Record) -> bool {
        self.is_seated_in(record)
            && record.release.number == self.release
            && record.stage == Stage::Running
    }
}

struct Worker<'a> {
    program: &'a dyn Program,
    post: Post,
    keeper: Arc<Keeper>,
    vault: Arc<ClusterVault>,
    port: Arc<Port>,
    presence: Presence,
    /// In a row: all, and those that its code is to blame for.
    failures: u32,
    faults: u32,
    is_dismissed: Arc<AtomicBool>,
}

impl<'a> Worker<'a> {
    fn start(program: &'a dyn Program, post: Post) -> Result<Self, Error> {
        let keeper = Arc::new(Keeper::watch(
            &post.ensemble,
            &topology_path(&post.topology),
            &[],
        )?);
        let port = Port::open(post.listen, Security::of(post.credentials.as_ref())?);
        let port = port.map_err(Error::at(format_args!("cannot listen on {}", post.listen)))?;
        let is_dismissed = Arc::new(AtomicBool::new(false));
        heed_node(is_dismissed.clone(), keeper.clone());
        Ok(Self {
            vault: Arc::new(ClusterVault::new(
                &post,
                keeper.clone(),
                store::open(&post.store)?,
            )),
            presence: Presence {
                pid: std::process::id(),
                address: SocketAddr::new(post.advertise, port.number),
                console: None,
                release: post.release,
                round: 0,
                phase: Phase::Starting,
                cut_off: Vec::new(),
                trouble: None,
            },
            failures: 0,
            faults: 0,
            program,
            post,
            keeper,
            port,
            is_dismissed,
        })
    }

    fn run(mut self) {
        // The round that it has failed in, and when it may try the next.
        let (mut spent, mut next_try) = (None, Instant::now());
        let mut tree = self.keeper.tree();
        while !self.is_dismissed.load(SeqCst) {
            let pause = next_try.saturating_duration_since(Instant::now());
            match tree.topology(&self.post.topology) {
                _ if tree.session.is_none() => {}
                Some(record) if self.post.is_wanted_by(&record) => {
                    self.show(&tree);
                    if Some(record.round) == spent {
                        self.call_new_round(record.round);
                    } else if pause.is_zero() {
                        spent = Some(record.round);
                        let failure = self.play(record).err();
                        (self.presence.phase, self.presence.console) = (Phase::Starting, None);
                        next_try = Instant::now()
                            + failure.map_or(Duration::ZERO, |cause| self.note_failure(cause));
                        tree = self.keeper.tree();
                        continue;
                    }
                }
                _ => break,
            }
            tree = self.keeper.tree_after(
                tree.revision,
                if pause.is_zero() {
                    LOOK_EVERY
                } else {
                    pause.min(LOOK_EVERY)
                },
            );
        }
        self.keeper.release();
    }

    /// Keeps its lease as it should be. One that is there already is that of its process before.
    fn show(&self, tree: &Tree) {
        let path = self.post.seat.path(&self.post.topology);
        _ = self
            .keeper
            .hold(tree, &path, &json(&self.presence), |_| true);
    }

    /// Has all workers start their tasks anew, unless another has seen to that.
    fn call_new_round(&self, after: u64) {
        _ = Record::update(&self.keeper, &self.post.topology, |record| {
            let is_due = self.post.is_wanted_by(record) && record.round == after;
            record.round += 1;
            Ok(is_due)
        });
    }

    /// Stops its input until an operator has looked, as each round would reject some more of it.
    fn halt(&self, cause: &str) {
        _ = Record::update(&self.keeper, &self.post.topology, |record| {
            (record.is_active, record.halt) = (
                false,
                Some(format!("{cause}. Mend that, and `activate` it")),
            );
            Ok(self.post.is_wanted_by(record))
        });
    }

    /// Returns how long to wait.
    fn note_failure(&mut self, cause: String) -> Duration {
        log::error!("{cause}");
        self.failures = self.failures.saturating_add(1);
        self.faults = if self.vault.is_reachable() {
            self.faults.saturating_add(1)
        } else {
            0
        };
        let is_hopeless = self.faults >= HOPELESS_AFTER;
        self.presence.trouble = Some(Trouble {
            release: self.post.release,
            cause,
            is_hopeless,
        });
        // An outage should not be followed by a long wait.
        back_off(if self.faults == 0 {
            self.failures.min(5)
        } else {
            self.faults
        })
    }
}

/// A byte on standard input asks the worker to leave. Its end means that the node has died.
fn heed_node(is_dismissed: Arc<AtomicBool>, keeper: Arc<Keeper>) {
    std::thread::spawn(move || {
        while std::io::stdin().read_exact(&mut [0]).is_ok() {
            is_dismissed.store(true, SeqCst);
            keeper.nudge();
        }
        std::process::exit(1);
    });
}
