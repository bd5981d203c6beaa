//! ZooKeeper, as the rest of the crate sees it: a copy of one subtree that keeps itself current, and
//! writes that block. Sessions that expire are replaced.

mod session;
mod tree;

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, Serialize};
use tokio::runtime::Runtime;
pub(crate) use tree::{Entry, Tree};
use zookeeper_client::{self as zk, Acls, Client, CreateMode};

use crate::{Credentials, Error};

/// The shortest that a ZooKeeper with its usual tick allows. It is how long a lost node goes unnoticed.
pub(crate) const SESSION: Duration = Duration::from_secs(4);
const DEFAULT_ROOT: &str = "/rainband";

/// An ensemble, and the cluster's place in it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Ensemble {
    hosts: String,
    root: String,
    credentials: Option<Credentials>,
}

impl Ensemble {
    /// `address` is `HOST:PORT,…[/ROOT]`.
    pub(crate) fn new(address: &str, credentials: Option<&Credentials>) -> Result<Self, Error> {
        let (hosts, root) = address.split_at(address.find('/').unwrap_or(address.len()));
        let root = Some(root.trim_end_matches('/')).filter(|root| !root.is_empty());
        let has_port = |host: &str| {
            host.rsplit_once(':')
                .is_some_and(|(_, port)| port.parse::<u16>().is_ok())
        };
        if !hosts.split(',').all(has_port) || address.contains("//") {
            return Err(Error::Invalid(format!(
                "`{address}` is no address of ZooKeeper, which is HOST:PORT,HOST:PORT and then any /ROOT"
            )));
        }
        Ok(Self {
            hosts: hosts.into(),
            root: root.unwrap_or(DEFAULT_ROOT).into(),
            credentials: credentials.cloned(),
        })
    }
}

/// One step of a write that happens whole or not at all. Paths are below the root.
pub(crate) enum Change<'a> {
    Create(&'a str, &'a [u8]),
    /// It goes with this session.
    Lease(&'a str, &'a [u8]),
    /// These three need the version.
    Set(&'a str, &'a [u8], i32),
    Delete(&'a str, i32),
    Check(&'a str, i32),
}

pub(crate) struct Keeper {
    shared: Arc<Shared>,
    runtime: Option<Runtime>,
}

struct Shared {
    ensemble: Ensemble,
    login: Option<String>,
    /// What is copied, and the persistent nodes that have to be there.
    subtree: String,
    folders: Vec<String>,
    client: Mutex<Option<Client>>,
    tree: Mutex<Tree>,
    changed: Condvar,
}

impl Shared {
    fn full(&self, path: &str) -> String {
        format!("{}/{path}", self.ensemble.root)
    }

    fn acls(&self) -> Acls<'static> {
        match self.login {
            Some(_) => Acls::creator_all(),
            None => Acls::anyone_all(),
        }
    }

    fn change<R>(&self, change: impl FnOnce(&mut Tree) -> R) -> R {
        let tree = &mut *self.tree.lock();
        tree.revision += 1;
        self.changed.notify_all();
        change(tree)
    }
}

impl Keeper {
    /// Connects in the background, for as long as that takes.
    pub(crate) fn watch(
        ensemble: &Ensemble,
        subtree: &str,
        folders: &[&str],
    ) -> Result<Self, Error> {
        let login = ensemble
            .credentials
            .as_ref()
            .map(Credentials::zookeeper_login);
        let shared = Arc::new(Shared {
            login: login.transpose()?,
            ensemble: ensemble.clone(),
            subtree: subtree.into(),
            folders: folders.iter().map(|&folder| folder.into()).collect(),
            client: Mutex::default(),
            tree: Mutex::default(),
            changed: Condvar::new(),
        });
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime
            .worker_threads(1)
            .thread_name("rainband-keeper")
            .enable_all()
            .build();
        let runtime = runtime.map_err(Error::at("cannot start a thread"))?;
        runtime.spawn(session::keep(shared.clone()));
        Ok(Self {
            shared,
            runtime: Some(runtime),
        })
    }

    /// The subtree as it was last seen.
    pub(crate) fn tree(&self) -> Tree {
        self.shared.tree.lock().clone()
    }

    /// As [`tree`](Self::tree), once that is newer than `revision` or the time is up.
    pub(crate) fn tree_after(&self, revision: u64, timeout: Duration) -> Tree {
        let mut tree = self.shared.tree.lock();
        (self.shared.changed).wait_while_for(&mut tree, |tree| tree.revision <= revision, timeout);
        tree.clone()
    }

    /// Waits until `find` finds something in the subtree.
    pub(crate) fn wait_for<R>(
        &self,
        timeout: Duration,
        mut find: impl FnMut(&Tree) -> Option<R>,
    ) -> Option<R> {
        let (deadline, mut tree) = (Instant::now() + timeout, self.tree());
        loop {
            if let Some(found) = find(&tree) {
                return Some(found);
            }
            tree = self.tree_after(
                tree.revision,
                deadline.checked_duration_since(Instant::now())?,
            );
        }
    }

    /// As [`tree`](Self::tree), or an error if ZooKeeper is out of reach.
    pub(crate) fn current_tree(&self) -> Result<Tree, Error> {
        let current = self.wait_for(SESSION, |tree| tree.session.map(|_| tree.clone()));
        current.ok_or_else(|| self.unreachable())
    }

    /// Ends all waits for a change, as if there had been one.
    pub(crate) fn nudge(&self) {
        self.shared.change(|_| {});
    }

    /// Asks ZooKeeper itself, for all that was written before this call.
    pub(crate) fn read(&self, path: &str) -> Result<Option<Entry>, Error> {
        let path = self.shared.full(path);
        self.call(|client| async move {
            let (synced, read) = (client.sync(&path), client.get_data(&path));
            synced.await?;
            Entry::of(read.await)
        })
    }

    /// Returns whether it was done, which it is not if any path is not as expected. After an error
    /// that is unknown.
    pub(crate) fn write(&self, changes: &[Change<'_>]) -> Result<bool, Error> {
        let shared = &*self.shared;
        let [lasting, leased] = [CreateMode::Persistent, CreateMode::Ephemeral]
            .map(|mode| mode.with_acls(shared.acls()));
        self.call(|client| async move {
            let mut writer = client.new_multi_writer();
            for change in changes {
                match *change {
                    Change::Create(path, data) => {
                        writer.add_create(&shared.full(path), data, &lasting)
                    }
                    Change::Lease(path, data) => {
                        writer.add_create(&shared.full(path), data, &leased)
                    }
                    Change::Set(path, data, version) => {
                        writer.add_set_data(&shared.full(path), data, Some(version))
                    }
                    Change::Delete(path, version) => {
                        writer.add_delete(&shared.full(path), Some(version))
                    }
                    Change::Check(path, version) => {
                        writer.add_check_version(&shared.full(path), version)
                    }
                }?;
            }
            use zk::Error::{BadVersion, NoNode, NodeExists, NotEmpty};
            match writer.commit().await.map_err(zk::Error::from) {
                Ok(_) => Ok(true),
                Err(BadVersion | NoNode | NodeExists | NotEmpty) => Ok(false),
                Err(error) => Err(error),
            }
        })
    }

    /// Has `path` hold `data` for as long as this session lasts, as far as `tree` shows that it does
    /// not. Another session's lease is taken over only if `is_stale` says so of its data.
    pub(crate) fn hold(
        &self,
        tree: &Tree,
        path: &str,
        data: &[u8],
        is_stale: impl FnOnce(&Entry) -> bool,
    ) -> Result<bool, Error> {
        match tree.get(path) {
            _ if tree.session.is_none() => Ok(false),
            None => self.write(&[Change::Lease(path, data)]),
            Some(entry) if tree.is_ours(entry) && *entry.data == *data => Ok(true),
            Some(entry) if tree.is_ours(entry) => {
                self.write(&[Change::Set(path, data, entry.version)])
            }
            Some(entry) if is_stale(entry) => self.write(&[
                Change::Delete(path, entry.version),
                Change::Lease(path, data),
            ]),
            Some(_) => Ok(false),
        }
    }

    /// Gives up this session's leases now, so that nobody waits for it to expire.
    pub(crate) fn release(&self) {
        let tree = self.tree();
        for (path, entry) in tree.all().filter(|(_, entry)| tree.is_ours(entry)) {
            if self.write(&[Change::Delete(path, entry.version)]).is_err() {
                break;
            }
        }
    }

    fn call<R, F: Future<Output = Result<R, zk::Error>>>(
        &self,
        call: impl FnOnce(Client) -> F,
    ) -> Result<R, Error> {
        let client = self
            .shared
            .client
            .lock()
            .clone()
            .ok_or_else(|| self.unreachable())?;
        let runtime = self.runtime.as_ref().expect("it goes only with the keeper");
        let answer = runtime.block_on(async { tokio::time::timeout(SESSION, call(client)).await });
        Ok(answer.map_err(|_| self.unreachable())??)
    }

    fn unreachable(&self) -> Error {
        let trouble = self.shared.tree.lock().trouble.clone();
        trouble.unwrap_or(Error::Unavailable(format!(
            "ZooKeeper does not answer at {}",
            self.shared.ensemble.hosts
        )))
    }
}

impl Drop for Keeper {
    /// The caller may be inside a runtime of its own, where none can be waited for.
    fn drop(&mut self) {
        self.runtime
            .take()
            .into_iter()
            .for_each(Runtime::shutdown_background);
    }
}
