//! A topology's state: its files in the store, and its decisions in ZooKeeper.

use std::io::{self, ErrorKind, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{Sender, channel};

use parking_lot::Mutex;
use rainband_core::key_hash;
use rainband_core::operate::share::Vault;

use super::Post;
use super::preload::{Preload, TRANSACTION};
use crate::keeper::{Change, Keeper};
use crate::records::{Record, decision_path, json, topology_path};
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
    /// Set from a transaction's object to its decision. Other writes of the manifest change no state.
    has_stored: AtomicBool,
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
            has_stored: AtomicBool::new(false),
            place: format!("{}/{folder}", store.url()),
            post: post.clone(),
            folder,
            keeper,
            store,
        }
    }

    pub(super) fn preload(&self) {
        self.has_stored.store(false, SeqCst);
        *self.preload.lock() = Preload::start(&self.store, &self.folder).ok();
    }

    pub(super) fn unload(&self) {
        *self.preload.lock() = None;
    }

    /// Whether ZooKeeper and the store both answer.
    pub(super) fn is_reachable(&self) -> bool {
        self.store.list(&self.folder).is_ok() && self.decision().is_ok()
    }

    fn key(&self, name: &str) -> String {
        format!("{}/{name}", self.folder)
    }
}

impl Vault for ClusterVault {
    fn place(&self) -> &str {
        &self.place
    }

    /// The engine asks only at the start of a round, and only for transactions.
    fn list(&self) -> io::Result<Vec<String>> {
        if let Some(preload) = &*self.preload.lock() {
            let name = |key: &str| key[self.folder.len() + 1..].to_owned();
            return Ok(preload.keys().map(name).collect());
        }
        let listed = self.store.list(&self.folder)?;
        Ok(listed.into_iter().map(|(name, _)| name).collect())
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
        self.has_stored
            .fetch_or(name.ends_with(TRANSACTION), SeqCst);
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

    /// The write also checks the version of a record that gives this worker its seat. A release's
    /// first transaction ends its trial there, as there is no way back from that.
    fn decide(&self, decision: &[u8], version: Option<i32>) -> io::Result<()> {
        let (own, path) = (
            topology_path(&self.post.topology),
            decision_path(&self.post.topology),
        );
        let mut entry = self.keeper.tree().get(&own).cloned();
        let (post, changes_state) = (&self.post, self.has_stored.load(SeqCst));
        let may_decide = |record: &Record| {
            let is_taken_back = record.setback.is_some() && record.release.number != post.release;
            post.is_seated_in(record) && !(is_taken_back && changes_state)
        };
        for _ in 0..TRIES {
            let found = entry
                .and_then(|entry| Some((Record::read(&entry).filter(may_decide)?, entry.version)));
            let (mut record, seen) = found.ok_or_else(|| {
                io::Error::new(ErrorKind::PermissionDenied, "this worker has lost its seat")
            })?;
            let is_first = changes_state
                && record.release.number == post.release
                && !record.release.has_committed;
            (record.release.has_committed, record.fallback) = (true, None);
            let proven = is_first.then(|| json(&record));
            let changes = [
                proven.as_ref().map_or(Change::Check(&own, seen), |bytes| {
                    Change::Set(&own, bytes, seen)
                }),
                version.map_or(Change::Create(&path, decision), |version| {
                    Change::Set(&path, decision, version)
                }),
            ];
            if self.keeper.write(&changes).map_err(io::Error::other)? {
                self.has_stored.store(false, SeqCst);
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
