//! What a cluster keeps in ZooKeeper, as JSON. `docs/formats.md` lists the paths.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use rainband_core::operate::share::{Profile, Spread};
use serde::{Deserialize, Serialize};

use crate::keeper::{Change, Entry, Keeper, Tree};
use crate::model::Launch;
use crate::{Credentials, Error};

/// What every node watches. Decisions are outside it, as only their own topology reads them.
pub(crate) const LIVE: &str = "live";
pub(crate) const NODES: &str = "live/nodes";
pub(crate) const DRAINED: &str = "live/drained";
pub(crate) const TOPOLOGIES: &str = "live/topologies";
pub(crate) const LEADER: &str = "live/leader";
pub(crate) const DECISIONS: &str = "decisions";
pub(crate) const GROUPS: &str = "groups";

pub(crate) const FORMAT_VERSION: u32 = 1;

/// ZooKeeper takes a little under 1 MiB in one request.
const MOST_BYTES: usize = 900 << 10;

pub(crate) fn topology_path(name: &str) -> String {
    format!("{TOPOLOGIES}/{name}")
}

pub(crate) fn decision_path(name: &str) -> String {
    format!("{DECISIONS}/{name}")
}

/// Names become paths, keys and files as they are.
pub(crate) fn check_name(kind: &str, name: &str) -> Result<(), Error> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.:".contains(c);
    match name.len() <= 100
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(is_plain)
    {
        true => Ok(()),
        false => Err(Error::Invalid(format!(
            "`{name}` cannot name a {kind}: use up to 100 ASCII letters, digits, `-`, `_`, `.` and `:`, with a letter or a digit first"
        ))),
    }
}

/// Of a node, or of a console.
pub(crate) fn url(address: SocketAddr, credentials: Option<&Credentials>) -> String {
    format!("{}://{address}", credentials.map_or("http", |_| "https"))
}

pub(crate) fn json(record: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(record).expect("strings and numbers")
}

/// A live node's lease.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct NodeRecord {
    /// That of its data directory, by which it knows its own lease from before a restart.
    pub instance: u64,
    pub url: String,
    pub cores: usize,
    /// Why it cannot keep a worker running, by the worker's path.
    pub troubles: BTreeMap<String, Trouble>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Trouble {
    /// Of the release that has it.
    pub release: u64,
    pub cause: String,
    /// Whether it is the code's fault, and has come several times in a row.
    pub is_hopeless: bool,
}

/// One topology: what its operator wants, and where its workers are to be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub version: u32,
    /// Random, and new with each submit. It is the identity of the state, if that is new too.
    pub id: u64,
    pub release: Release,
    /// What comes back unless `release` starts.
    pub fallback: Option<Release>,
    /// Why the last upgrade was taken back.
    pub setback: Option<String>,
    /// The node of the first worker, if its operator has chosen one.
    pub pinned: Option<String>,
    /// The nodes that its workers could not reach, each with the second since 1970 from which it is tried again.
    pub shunned: BTreeMap<String, u64>,
    pub is_active: bool,
    /// Why a worker has deactivated it.
    pub halt: Option<String>,
    pub stage: Stage,
    /// Tasks talk only to those of their own round. Whoever needs all to start anew raises it.
    pub round: u64,
    /// One for each worker.
    pub seats: Vec<Option<Seat>>,
    /// Set from a `rebalance` that empties its state until the leader has looked. At no other time
    /// can a topology without transactions be moved for the sake of balance.
    #[serde(default)]
    pub is_emptied: bool,
    /// The highest of any seat so far.
    pub epoch: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Stage {
    Running,
    Finished,
    Killed,
    /// Killed, and its state is to go too.
    Purged,
}

/// Code, and how its tasks are spread.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Release {
    /// It rises with each upgrade.
    pub number: u64,
    pub launch: Launch,
    /// Whether it has decided a transaction, after which older code may be unable to read the state.
    pub has_committed: bool,
    /// The program is built as if for so many threads, as that sets its default parallelism.
    pub default_tasks: usize,
    pub profile: Profile,
    pub layout: Layout,
}

pub(crate) type Layout = BTreeMap<String, Spread>;

/// A worker's right to run, on one node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Seat {
    pub node: String,
    /// No other seat of the topology has had it.
    pub epoch: u64,
}

/// A live worker's lease, in its topology's record and under its seat's epoch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Presence {
    pub pid: u32,
    /// For the other workers.
    pub address: SocketAddr,
    pub console: Option<String>,
    pub release: u64,
    pub round: u64,
    pub phase: Phase,
    /// The epochs of the seats that it cannot reach.
    pub cut_off: Vec<u64>,
    pub trouble: Option<Trouble>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Phase {
    Starting,
    /// Its tasks are built, and it reaches all other workers.
    Running,
    /// It has committed something, or run for a while.
    Steady,
    Finished,
}

impl Seat {
    pub(crate) fn path(&self, topology: &str) -> String {
        format!("{}/{}", topology_path(topology), self.epoch)
    }
}

impl Record {
    pub(crate) fn read(entry: &Entry) -> Option<Self> {
        entry
            .parse()
            .filter(|record: &Self| record.version == FORMAT_VERSION)
    }

    pub(crate) fn encode(&self) -> Result<Vec<u8>, Error> {
        let too_large = || {
            Error::invalid(
                "the topology's description is too large for ZooKeeper; use fewer components",
            )
        };
        Some(json(self))
            .filter(|bytes| bytes.len() <= MOST_BYTES)
            .ok_or_else(too_large)
    }

    pub(crate) fn is_dying(&self) -> bool {
        matches!(self.stage, Stage::Killed | Stage::Purged)
    }

    pub(crate) fn seat(&self, worker: usize) -> Option<&Seat> {
        self.seats.get(worker)?.as_ref()
    }

    /// Changes the record as ZooKeeper has it now, and again if another has changed it meanwhile.
    /// `change` returns whether it has done anything.
    pub(crate) fn update(
        keeper: &Keeper,
        name: &str,
        mut change: impl FnMut(&mut Self) -> Result<bool, Error>,
    ) -> Result<Self, Error> {
        loop {
            let (mut record, version) = Self::fetch(keeper, name)?;
            if !change(&mut record)?
                || keeper.write(&[Change::Set(
                    &topology_path(name),
                    &record.encode()?,
                    version,
                )])?
            {
                return Ok(record);
            }
        }
    }

    /// With its version.
    pub(crate) fn fetch(keeper: &Keeper, name: &str) -> Result<(Self, i32), Error> {
        check_name("topology", name)?;
        let unknown = || {
            Error::Unknown(format!(
                "no topology is named `{name}`; `list` shows those that there are"
            ))
        };
        let entry = keeper.read(&topology_path(name))?.ok_or_else(unknown)?;
        let unreadable = || {
            Error::Conflict(format!(
                "the record of `{name}` is in a format that this build cannot read"
            ))
        };
        Ok((Self::read(&entry).ok_or_else(unreadable)?, entry.version))
    }
}

impl Tree {
    pub(crate) fn nodes(&self) -> BTreeMap<String, NodeRecord> {
        (self.children(NODES))
            .filter_map(|(name, entry)| Some((name.into(), entry.parse()?)))
            .collect()
    }

    pub(crate) fn is_drained(&self, node: &str) -> bool {
        self.get(&format!("{DRAINED}/{node}")).is_some()
    }

    pub(crate) fn topologies(&self) -> impl Iterator<Item = (&str, Record)> {
        (self.children(TOPOLOGIES)).filter_map(|(name, entry)| Some((name, Record::read(entry)?)))
    }

    pub(crate) fn topology(&self, name: &str) -> Option<Record> {
        Record::read(self.get(&topology_path(name))?)
    }

    pub(crate) fn presence(&self, topology: &str, seat: Option<&Seat>) -> Option<Presence> {
        self.get(&seat?.path(topology))?.parse()
    }

    /// The least that all of a topology's workers have reached, in its current round.
    pub(crate) fn phase(&self, name: &str, record: &Record) -> Phase {
        let phase = |seat: &Option<Seat>| {
            let presence = self.presence(name, seat.as_ref());
            let current = presence
                .filter(|it| (it.release, it.round) == (record.release.number, record.round));
            current.map_or(Phase::Starting, |presence| presence.phase)
        };
        record
            .seats
            .iter()
            .map(phase)
            .min()
            .unwrap_or(Phase::Starting)
    }

    /// What keeps a topology's current release from running, with the worst first.
    pub(crate) fn trouble(&self, name: &str, record: &Record) -> Option<Trouble> {
        let of_seat = |seat: &Seat| {
            let node = self
                .get(&format!("{NODES}/{}", seat.node))
                .and_then(Entry::parse::<NodeRecord>);
            let of_node = node.and_then(|mut node| node.troubles.remove(&seat.path(name)));
            [
                of_node,
                self.presence(name, Some(seat)).and_then(|it| it.trouble),
            ]
        };
        let all = record.seats.iter().flatten().flat_map(of_seat).flatten();
        all.filter(|it| it.release == record.release.number)
            .min_by_key(|it| !it.is_hopeless)
    }
}
