//! A log belongs to the first installation that writes or reads it.
//!
//! Its entries have the ids of that one's master data, and the cleaner goes by that one's topology.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rainband::Failure;

/// The one that this process is part of.
pub(crate) struct Installation {
    pub id: String,
    is_owner: AtomicBool,
}

impl Installation {
    pub(crate) fn new(id: &str) -> Self {
        Self {
            id: id.into(),
            is_owner: AtomicBool::new(false),
        }
    }

    /// Refuses another's log. It asks for the owner until there is one, which then never changes.
    pub(crate) fn check(
        &self,
        owner: impl FnOnce() -> Result<Option<String>, Failure>,
    ) -> Result<(), Failure> {
        if !self.is_owner.load(Relaxed)
            && let Some(owner) = owner()?
        {
            if owner != self.id {
                return Err(Failure::stop(format_args!(
                    "the raw log belongs to the installation {owner}, and this master data is of \
                     {}. Give the `--database` or `--data` that goes with it, or another `--raw-log`",
                    self.id
                )));
            }
            self.is_owner.store(true, Relaxed);
        }
        Ok(())
    }

    /// `offer` stores this id unless there is an owner. Of several at once, the first counts.
    pub(crate) fn claim(
        &self,
        owner: impl Fn() -> Result<Option<String>, Failure>,
        offer: impl FnOnce() -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        self.check(|| match owner()? {
            None => {
                offer()?;
                let unseen = || Failure::retry("the raw log does not show its owner yet");
                owner()?.ok_or_else(unseen).map(Some)
            }
            known => Ok(known),
        })
    }
}
