use serde_json::Value;

use crate::Control;
use crate::operate::stored::json;
use crate::runtime::replicas::{Replicated, guarded};
use crate::runtime::scheduler::note_query;

/// What a key has in a component's state.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StateRead {
    /// In the form of an export; `None` if the key has no value.
    pub value: Option<Value>,
    /// Under exactly once: it has all that was committed up to this transaction.
    pub transaction: Option<u64>,
}

/// Why a key could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ReadError {
    #[error("no component is named `{0}`")]
    Unknown(String),
    #[error("`{0}` has no state that can be read by key")]
    NotKeyed(String),
    #[error("that is no key of `{component}`: {cause}")]
    WrongKey { component: String, cause: String },
    #[error("the state of `{component}` cannot be read now: {cause}")]
    Unavailable { component: String, cause: String },
}

impl Control {
    /// Reads a key of a component's [`PerKey`](crate::PerKey) state: under exactly once what is
    /// committed, and otherwise what its task had a moment ago.
    ///
    /// The first read makes a copy of that state, which takes about as long as a restart. The copy
    /// goes when it has not been read for ten minutes, or when memory is short.
    pub fn read_state(&self, component: &str, key: &Value) -> Result<StateRead, ReadError> {
        note_query();
        let (at, replicated) = self.replicated(component)?;
        let unavailable = |cause| ReadError::Unavailable {
            component: component.into(),
            cause,
        };
        let epoch = self.0.replicate(at).map_err(unavailable)?;
        let transaction = self
            .0
            .transactions
            .lock()
            .is_some()
            .then(|| replicated.transaction());
        let read = || {
            let mut stored = Vec::new();
            json::write(key, &mut stored)?;
            let value = replicated.replica.read(&stored, replicated.date())?;
            value.map(|bytes| json::read(&mut &bytes[..])).transpose()
        };
        let value = guarded(read).map_err(|cause| ReadError::WrongKey {
            component: component.into(),
            cause,
        })?;
        match replicated.whole_epoch() == Some(epoch) {
            true => Ok(StateRead { value, transaction }),
            false => Err(unavailable("its copy had to be dropped".into())),
        }
    }

    /// Whether [`read_state`](Self::read_state) would answer at once.
    pub fn has_state_at_hand(&self, component: &str) -> bool {
        (self.replicated(component)).is_ok_and(|(_, replicated)| replicated.whole_epoch().is_some())
    }

    fn replicated(&self, component: &str) -> Result<(usize, &Replicated), ReadError> {
        let (run, at) =
            (self.find(component)).ok_or_else(|| ReadError::Unknown(component.into()))?;
        let (replicated, _) =
            (run.replicas[at].as_ref()).ok_or_else(|| ReadError::NotKeyed(component.into()))?;
        Ok((at, replicated))
    }
}
