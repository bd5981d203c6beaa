//! A topology's stored transactions, fetched all at once at the start of a round.
//!
//! Each task reads a little of each object, one after another, and an object store takes as long for
//! that as for the whole.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::{Arc, OnceLock};
use std::thread;

use crate::store::Store;

/// What does not fit is read as it is needed.
const MOST_BYTES: u64 = 256 << 20;
const FETCHERS: usize = 8;

/// The end of the name of a transaction's object. Only these never change.
pub(crate) const TRANSACTION: &str = ".txn";

pub(super) struct Preload {
    store: Arc<dyn Store>,
    /// By key: the size, and unless there is no room, the content once it has been asked for.
    objects: BTreeMap<String, (u64, Option<Content>)>,
}

type Content = OnceLock<Option<Vec<u8>>>;

impl Preload {
    /// The fetching goes on for as long as the result is kept.
    pub(super) fn start(store: &Arc<dyn Store>, folder: &str) -> io::Result<Arc<Self>> {
        let (mut objects, mut room) = (BTreeMap::new(), MOST_BYTES);

        for (name, size) in store
            .list(folder)?
            .into_iter()
            .filter(|(name, _)| name.ends_with(TRANSACTION))
        {
            let left = room.checked_sub(size).inspect(|&left| room = left);
            objects.insert(
                format!("{folder}/{name}"),
                (size, left.map(|_| Content::new())),
            );
        }
        let preload = Arc::new(Self {
            store: store.clone(),
            objects,
        });
        for first in 0..FETCHERS.min(preload.objects.len()) {
            let keys = Vec::from_iter(
                preload
                    .objects
                    .keys()
                    .skip(first)
                    .step_by(FETCHERS)
                    .cloned(),
            );
            let preload = Arc::downgrade(&preload);
            thread::spawn(move || {
                keys.iter()
                    .map_while(|key| preload.upgrade().map(|it| _ = it.content(key)))
                    .count()
            });
        }
        Ok(preload)
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.objects.keys().map(String::as_str)
    }

    pub(super) fn size(&self, key: &str) -> Option<u64> {
        self.objects.get(key).map(|&(size, _)| size)
    }

    pub(super) fn content(&self, key: &str) -> Option<&[u8]> {
        let (size, content) = self.objects.get(key)?;
        let fetch = || {
            let mut bytes = Vec::with_capacity(*size as usize);
            self.store
                .get(key, Some(0..(*size).max(1)))
                .and_then(|mut it| it.read_to_end(&mut bytes))
                .ok()?;
            Some(bytes)
        };
        content.as_ref()?.get_or_init(fetch).as_deref()
    }
}
