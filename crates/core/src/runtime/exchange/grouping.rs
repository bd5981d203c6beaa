//! The ways to choose a tuple's task, as a topology declares them.

use std::mem::discriminant;
use std::sync::Arc;

use crate::metrics::Excerpt;
use crate::tuple::{Key, key_hash};

/// Adds the hash of each tuple's key to a column.
pub(crate) type HashKeys<T> = Arc<dyn Fn(&[T], &mut Vec<u64>) + Send + Sync>;
/// A tuple's key, for an operator to read.
pub(crate) type ShowKey<T> = Arc<dyn Fn(&T) -> Excerpt + Send + Sync>;
/// Adds the indices of a tuple's tasks to a list.
pub(crate) type Choose<T> = Box<dyn FnMut(&T, &mut Vec<usize>) + Send>;

pub(crate) enum Grouping<T> {
    Shuffle,
    /// Among the tasks in the sender's worker, if it has any.
    LocalOrShuffle,
    None,
    Global,
    BatchGlobal,
    All,
    Direct,
    Fields(HashKeys<T>),
    PartialKey(HashKeys<T>),
    /// Makes one sender's chooser, from the number of tasks.
    Custom(Box<dyn Fn(usize) -> Choose<T> + Send>),
    /// All go to this task, with the hashes of their keys if they have any.
    Pinned(usize, Option<HashKeys<T>>),
}

impl<T> Grouping<T> {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Shuffle | Self::LocalOrShuffle => "shuffle",
            Self::None => "none",
            Self::Global => "global",
            Self::BatchGlobal => "batch global",
            Self::All => "all",
            Self::Direct => "direct",
            Self::Fields(_) => "fields",
            Self::PartialKey(_) => "partial key",
            Self::Custom(_) | Self::Pinned(..) => "custom",
        }
    }

    /// Whether the two deal tuples out in the same way, whatever those hold.
    pub(crate) fn braids_with(&self, other: &Self) -> bool {
        discriminant(self) == discriminant(other)
            && matches!(
                self,
                Self::Shuffle | Self::LocalOrShuffle | Self::None | Self::Global
            )
    }

    pub(crate) fn hash_keys(&self) -> Option<HashKeys<T>> {
        match self {
            Self::Fields(hash) => Some(hash.clone()),
            _ => None,
        }
    }
}

/// Finds the key of a tuple.
pub(crate) enum KeyFn<T, K> {
    Borrowed(Arc<dyn Fn(&T) -> &K + Send + Sync>),
    Computed(Arc<dyn Fn(&T) -> K + Send + Sync>),
}

impl<T, K> Clone for KeyFn<T, K> {
    fn clone(&self) -> Self {
        match self {
            Self::Borrowed(key) => Self::Borrowed(key.clone()),
            Self::Computed(key) => Self::Computed(key.clone()),
        }
    }
}

impl<T: 'static, K: Key> KeyFn<T, K> {
    pub(crate) fn borrowed(key: impl Fn(&T) -> &K + Send + Sync + 'static) -> (Self, HashKeys<T>) {
        let key = Arc::new(key);
        (
            Self::Borrowed(key.clone()),
            hash_keys(move |tuple| key_hash(key(tuple))),
        )
    }

    pub(crate) fn computed(key: impl Fn(&T) -> K + Send + Sync + 'static) -> (Self, HashKeys<T>) {
        let key = Arc::new(key);
        (
            Self::Computed(key.clone()),
            hash_keys(move |tuple| key_hash(&key(tuple))),
        )
    }

    pub(crate) fn shown(&self) -> ShowKey<T> {
        let key = self.clone();
        Arc::new(move |tuple| key.with(tuple, Excerpt::of))
    }

    #[inline(always)]
    pub(crate) fn with<R>(&self, tuple: &T, use_key: impl FnOnce(&K) -> R) -> R {
        let computed;
        use_key(match self {
            Self::Borrowed(key) => key(tuple),
            Self::Computed(key) => {
                computed = key(tuple);
                &computed
            }
        })
    }
}

/// If `hash` panics, the column holds the hashes of the tuples before the culprit.
fn hash_keys<T>(hash: impl Fn(&T) -> u64 + Send + Sync + 'static) -> HashKeys<T> {
    Arc::new(move |tuples, hashes| hashes.extend(tuples.iter().map(&hash)))
}
