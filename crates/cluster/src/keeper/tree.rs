//! A copy of a part of ZooKeeper.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use zookeeper_client::{self as zk, Stat};

use crate::Error;

/// A clone is cheap, and stays as it was.
#[derive(Clone, Default)]
pub(crate) struct Tree {
    /// By their paths below the root.
    pub(super) entries: Arc<BTreeMap<String, Entry>>,
    /// Set while the copy is current. Whoever acts on a lease must stop when it is not, as a rival
    /// can have that lease before this session hears that it has expired.
    pub session: Option<i64>,
    /// It rises with each change.
    pub revision: u64,
    /// Why there is no session, if that is known.
    pub(super) trouble: Option<Error>,
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub data: Arc<[u8]>,
    pub version: i32,
    /// The number of the write that made it. Later ones are higher.
    pub created: i64,
    session: i64,
}

impl Entry {
    pub(super) fn of(read: Result<(Vec<u8>, Stat), zk::Error>) -> Result<Option<Self>, zk::Error> {
        match read {
            Err(zk::Error::NoNode) => Ok(None),
            read => read.map(|(data, stat)| {
                Some(Self {
                    data: data.into(),
                    version: stat.version,
                    created: stat.czxid,
                    session: stat.ephemeral_owner,
                })
            }),
        }
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&self.data).ok()
    }
}

impl Tree {
    pub(crate) fn get(&self, path: &str) -> Option<&Entry> {
        self.entries.get(path)
    }

    /// What is directly in a folder, by name.
    pub(crate) fn children(&self, folder: &str) -> impl Iterator<Item = (&str, &Entry)> + use<'_> {
        let prefix = format!("{folder}/");
        let inside = self.entries.range(prefix.clone()..);
        let inside =
            inside.map_while(move |(path, entry)| Some((path.strip_prefix(&prefix)?, entry)));
        inside.filter(|(name, _)| !name.contains('/'))
    }

    /// Whether it is a lease of the session that is current.
    pub(crate) fn is_ours(&self, entry: &Entry) -> bool {
        self.session == Some(entry.session)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (&String, &Entry)> {
        self.entries.iter()
    }
}
