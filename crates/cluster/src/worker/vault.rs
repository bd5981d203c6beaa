//! A topology's state: its files in the store, and its decisions in ZooKeeper.

use std::io::{self, ErrorKind, Read};
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

use parking_lot::Mutex;
use rainband_core::key_hash;
use rainband_core::operate::share::Vault;

use super::Post;
use super::preload::Preload;
use crate::keeper::{Change, Keeper};
use crate::records::{Record, decision_path, topology_path};
use crate::store::{Content, Store, letters_folder, state_folder};

/// The record of a topology changes under a decision only now and then.
const TRIES: usize = 3;

pub(super) struct ClusterVault {
    post: Post,
    keeper: Arc<Keeper>,
    store: Arc<dyn Store>,
    folder: String,
    place: String,
    /// Set from the start of a round until its tasks have loaded their state.
    preload: Mutex<Option<Arc<Preload>>>,
    /// Keys to remove, which no commit should wait for.
    litter: Sender<String>,
}

impl ClusterVault {
    pub(super) fn new(post: &Post, keeper: Arc<Keeper>, store: Arc<dyn Store>) -> Self {
        let (folder, (litter, keys), own) = (
            state_folder(&post.topology),
            channel::<String>(),
            store.clone(),
        );
        std::thread::spawn(move || keys.iter().for_each(|key| _ = own.remove(&key)));
        Self {
            preload: Mutex::default(),
            litter,
            place: format!("{}/{folder}", store.url()),
            post: post.clone(),
            folder,
            keeper,
            store,
        }
    }

    pub(super) fn preload(&self) {
        *self.preload.lock() = Preload::start(&self.store, &self.folder).ok();
    }

    pub(super) fn unload(&self) {
        *self.preload.lock() = None;
    }

    /// Whether ZooKeeper and the store both answer.
    pub(super) fn is_reachable(&self) -> bool {
        self.list().is_ok() && self.decision().is_ok()
    }

    fn key(&self, name: &str) -> String {
        format!("{}/{name}", self.folder)
    }
}

impl Vault for ClusterVault {
    fn place(&self) -> &str {
        &self.place
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self
            .store
            .list(&self.folder)?
            .into_iter()
            .map(|(name, _)| name)
            .collect())
    }

    fn size(&self, name: &str) -> io::Result<u64> {
        let (key, preload) = (self.key(name), self.preload.lock().clone());
        preload
            .and_then(|it| it.size(&key))
            .map_or_else(|| self.store.size(&key), Ok)
    }

    fn read(&self, name: &str, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let (key, preload) = (self.key(name), self.preload.lock().clone());
        let whole = preload.as_ref().and_then(|it| it.content(&key));
        let mut bytes = Vec::with_capacity(len);
        if let Some(part) = whole.and_then(|whole| whole.get(offset as usize..)?.get(..len)) {
            bytes.extend_from_slice(part);
        } else if len > 0 {
            self.store
                .get(&key, Some(offset..offset + len as u64))?
                .read_to_end(&mut bytes)?;
        }
        Some(bytes)
            .filter(|bytes| bytes.len() == len)
            .ok_or(ErrorKind::UnexpectedEof.into())
    }

    fn write(&self, name: &str, pieces: &[&[u8]]) -> io::Result<()> {
        self.store.put(&self.key(name), Content::Pieces(pieces))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.litter.send(self.key(name)).map_err(io::Error::other)
    }

    fn decision(&self) -> io::Result<Option<(Vec<u8>, i32)>> {
        let entry = self.keeper.read(&decision_path(&self.post.topology));
        Ok(entry
            .map_err(io::Error::other)?
            .map(|entry| (entry.data.to_vec(), entry.version)))
    }

    /// The write also checks the version of a record that gives this worker its seat.
    fn decide(&self, decision: &[u8], version: Option<i32>) -> io::Result<()> {
        let (own, path) = (
            topology_path(&self.post.topology),
            decision_path(&self.post.topology),
        );
        let mut entry = self.keeper.tree().get(&own).cloned();
        for _ in 0..TRIES {
            let is_seated = |entry: &_| {
                Record::read(entry).is_some_and(|record| self.post.is_seated_in(&record))
            };
            let seated = entry.filter(is_seated).ok_or_else(|| {
                io::Error::new(ErrorKind::PermissionDenied, "this worker has lost its seat")
            })?;
            let change = version.map_or(Change::Create(&path, decision), |version| {
                Change::Set(&path, decision, version)
            });
            if self
                .keeper
                .write(&[Change::Check(&own, seated.version), change])
                .map_err(io::Error::other)?
            {
                return Ok(());
            }
            entry = self.keeper.read(&own).map_err(io::Error::other)?;
        }
        Err(io::Error::other("another process has changed it"))
    }

    fn keep_letters(&self, name: &str, lines: &str) -> io::Result<()> {
        let key = format!(
            "{}/{:016x}.jsonl",
            letters_folder(&self.post.topology),
            key_hash(&name.to_owned())
        );
        self.store.put(&key, Content::Pieces(&[lines.as_bytes()]))
    }
}
