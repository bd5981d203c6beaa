//! What travels between components: tuples, their keys and their size.

mod key;
mod leaves;
mod local;
mod text;
mod weight;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use key::{KEY_GROUPS, Key, key_hash, owner_of_group};
pub(crate) use key::{fingerprint, key_group};
pub use local::Local;
pub use text::Text;
pub(crate) use weight::{Scale, owns_strings};

/// A value that can travel on a stream: any `Clone + Send` type with serde's traits.
///
/// Nothing is serialised between the tasks of one process. Serde carries tuples between workers,
/// writes dead letters and measures how much memory a queue holds. Wrap a value that has no serde form in [`Local`].
pub trait Tuple: Clone + Send + Serialize + DeserializeOwned + 'static {}

impl<T: Clone + Send + Serialize + DeserializeOwned + 'static> Tuple for T {}
