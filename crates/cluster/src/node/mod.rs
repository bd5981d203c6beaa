//! A machine's part in a cluster. It keeps its lease, supervises the workers that have seats on it,
//! and schedules while it leads.

mod launcher;
mod leader;
mod logs;
mod supervisor;
mod workplace;

use std::collections::BTreeMap;
use std::fs;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::Mutex;
use rainband_core::FileLock;

use crate::keeper::{Ensemble, Keeper, Tree};
use crate::mesh::Security;
use crate::package::Shelf;
use crate::records::{
    DECISIONS, DRAINED, GROUPS, LIVE, NODES, NodeRecord, Stage, TOPOLOGIES, Trouble, check_name,
    json, url,
};
use crate::store::{self, Store};
use crate::worker::Post;
use crate::{Credentials, Error};

const LOOK_EVERY: Duration = Duration::from_millis(500);

/// How a node is set up.
#[derive(Clone, Debug)]
pub struct NodeSettings {
    /// `HOST:PORT,…[/ROOT]`.
    pub zookeeper: String,
    /// `s3://BUCKET/PREFIX`, or a directory that all nodes share.
    pub store: String,
    /// For code and logs. Nothing is lost with it.
    pub data: PathBuf,
    /// The default is its address.
    pub name: Option<String>,
    /// Where it takes commands. Its workers listen on the same address.
    pub listen: SocketAddr,
    /// The host by which others reach it, if not that of `listen`.
    pub advertise: Option<String>,
    /// It needs them off loopback.
    pub credentials: Option<Credentials>,
    /// How often the leader looks for a topology whose load is uneven. With zero it never does.
    pub balance_every: Duration,
}

/// What the parts of a node share.
pub(crate) struct Local {
    pub name: String,
    pub keeper: Keeper,
    /// Apart, so that what applications publish wakes nothing that schedules or supervises.
    pub groups: Keeper,
    pub store: Arc<dyn Store>,
    pub shelf: Shelf,
    pub security: Security,
    pub settings: NodeSettings,
    ensemble: Ensemble,
    advertise: IpAddr,
    instance: u64,
    /// By the worker's path.
    troubles: Mutex<BTreeMap<String, Trouble>>,
    is_leaving: AtomicBool,
    _lock: FileLock,
}

fn advertised(settings: &NodeSettings) -> Result<IpAddr, Error> {
    let Some(host) = &settings.advertise else {
        let own = Some(settings.listen.ip()).filter(|ip| !ip.is_unspecified());
        return own.ok_or_else(|| {
            Error::Invalid(format!(
                "others cannot reach it as {}; give `--advertise`",
                settings.listen
            ))
        });
    };
    let unknown = |cause: &dyn std::fmt::Display| {
        Error::Invalid(format!("cannot advertise `{host}`: {cause}"))
    };
    let mut found = (&**host, 0)
        .to_socket_addrs()
        .map_err(|error| unknown(&error))?;
    let fitting = found.find(|it| it.is_ipv4() == settings.listen.is_ipv4());
    fitting
        .map(|it| it.ip())
        .ok_or_else(|| unknown(&"it has no address of the kind that the node listens on"))
}

/// Locks a data directory, and returns the number that it was given when it was made.
fn claim(data: &Path) -> Result<(FileLock, u64), Error> {
    let (failed, path) = (Error::at(data.display()), data.join("instance"));
    fs::create_dir_all(data).map_err(&failed)?;
    let Some(lock) = FileLock::try_take(&data.join("lock")).map_err(&failed)? else {
        return Err(Error::Conflict(format!(
            "another node uses {}; give this one its own `--data`",
            data.display()
        )));
    };
    let known = fs::read_to_string(&path)
        .ok()
        .and_then(|text| text.parse().ok());
    let instance = known.unwrap_or_else(|| fastrand::u64(..1 << 53));
    fs::write(&path, instance.to_string())
        .map(|()| (lock, instance))
        .map_err(failed)
}

impl Local {
    /// Checks the settings, and connects to ZooKeeper in the background.
    pub(crate) fn open(mut settings: NodeSettings) -> Result<Self, Error> {
        let advertise = advertised(&settings)?;
        if settings.credentials.is_none()
            && !(settings.listen.ip().is_loopback() && advertise.is_loopback())
        {
            return Err(Error::invalid(
                "whoever reaches a node can run code on it, so off loopback it needs `--credentials`; the command `credentials` makes them",
            ));
        }
        let address = SocketAddr::new(advertise, settings.listen.port());
        let name = settings
            .name
            .clone()
            .unwrap_or_else(|| address.to_string().replace('[', "ip").replace(']', ""));
        check_name("node", &name)?;
        let ensemble = Ensemble::new(&settings.zookeeper, settings.credentials.as_ref())?;
        let store = store::open(&settings.store)?;
        let (lock, instance) = claim(&settings.data)?;
        settings.data =
            fs::canonicalize(&settings.data).map_err(Error::at(settings.data.display()))?;

        Ok(Self {
            security: Security::of(settings.credentials.as_ref())?,
            shelf: Shelf::new(settings.data.join("code"), store.clone())
                .map_err(Error::at(settings.data.display()))?,
            keeper: Keeper::watch(&ensemble, LIVE, &[NODES, DRAINED, TOPOLOGIES, DECISIONS])?,
            groups: Keeper::watch(&ensemble, GROUPS, &[GROUPS])?,
            troubles: Mutex::default(),
            is_leaving: AtomicBool::new(false),
            _lock: lock,
            name,
            store,
            settings,
            ensemble,
            advertise,
            instance,
        })
    }

    /// Has [`run`](Self::run) hand its workers over, and return.
    pub(crate) fn leave(&self) {
        self.is_leaving.store(true, SeqCst);
        self.keeper.nudge();
    }

    pub(crate) fn is_leaving(&self) -> bool {
        self.is_leaving.load(SeqCst)
    }

    pub(crate) fn run(self: Arc<Self>) {
        let mut supervisors = BTreeMap::<_, JoinHandle<()>>::new();
        let (mut tree, mut standing) = (self.keeper.tree(), "");
        while !self.is_leaving() {
            let is_member = self.show(&tree);
            let is_leader = is_member && self.stand_for_leader(&tree);
            let now = match (tree.session, is_member, is_leader) {
                (None, ..) => "waits for ZooKeeper",
                (_, false, _) if tree.get(&self.path()).is_none() => standing,
                (_, false, _) => "waits for the lease of another node of its name to end",
                (.., false) => "is in the cluster",
                (.., true) => "leads the cluster",
            };
            if std::mem::replace(&mut standing, now) != now {
                log::info!("node {} {now}", self.name);
            }
            if is_leader {
                self.schedule(&tree);
            }
            supervisors.retain(|_, supervisor| !supervisor.is_finished());
            for post in self.posts(&tree).into_iter().filter(|_| is_member) {
                let local = self.clone();
                let supervise = move |post| thread::spawn(move || supervisor::run(&local, post));
                supervisors
                    .entry((post.id, post.seat.epoch))
                    .or_insert_with(|| supervise(post));
            }
            tree = self.keeper.tree_after(tree.revision, LOOK_EVERY);
        }
        // Its seats are given away while its workers drain.
        self.keeper.release();
        supervisors
            .into_values()
            .for_each(|supervisor| _ = supervisor.join());
    }

    fn path(&self) -> String {
        format!("{NODES}/{}", self.name)
    }

    /// Keeps its lease as it should be, and returns whether it has one.
    fn show(&self, tree: &Tree) -> bool {
        let address = SocketAddr::new(self.advertise, self.settings.listen.port());
        let record = NodeRecord {
            instance: self.instance,
            url: url(address, self.settings.credentials.as_ref()),
            cores: thread::available_parallelism().map_or(1, NonZero::get),
            troubles: self.troubles.lock().clone(),
        };
        let path = self.path();
        let is_own = |entry: &crate::keeper::Entry| {
            entry
                .parse()
                .is_some_and(|it: NodeRecord| it.instance == self.instance)
        };
        self.keeper.hold(tree, &path, &json(&record), is_own) == Ok(true)
            || tree.get(&path).is_some_and(is_own)
    }

    /// The workers that should run here.
    fn posts(&self, tree: &Tree) -> Vec<Post> {
        let mut posts = Vec::new();
        for (name, record) in tree
            .topologies()
            .filter(|(_, record)| record.stage == Stage::Running)
        {
            let seats = record
                .seats
                .iter()
                .enumerate()
                .filter_map(|(worker, seat)| Some((worker, seat.clone()?)));
            posts.extend(
                seats
                    .filter(|(_, seat)| seat.node == self.name)
                    .map(|(worker, seat)| Post {
                        ensemble: self.ensemble.clone(),
                        store: self.store.url().into(),
                        credentials: self.settings.credentials.clone(),
                        listen: self.settings.listen.ip(),
                        advertise: self.advertise,
                        topology: name.into(),
                        id: record.id,
                        release: record.release.number,
                        worker,
                        seat,
                    }),
            );
        }
        posts
    }
}
