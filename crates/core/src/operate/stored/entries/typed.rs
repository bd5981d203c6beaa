//! Reads a part of the state through its component's own types.

use crate::Failure;
use crate::runtime::txn::Persistence;
use crate::state::{Description, History, Mode, Problem, Saving, Stored, Sweep};
use crate::topology::{Component, Fault};
use crate::txn::store::{PartHistory, Store};

/// One part of a component, with the types that read it.
pub(super) struct Typed<'a> {
    pub component: &'a Component,
    pub persistence: &'a Persistence,
    pub part: &'a str,
    /// As it is stored.
    pub description: &'a Description,
}

/// What the store holds, if anything, and then further records; all as if one task had saved them.
pub(super) struct Merged<'a>(pub Option<PartHistory<'a>>, pub &'a [u8]);

impl History for Merged<'_> {
    fn keys(&self) -> u64 {
        self.0.as_ref().map_or(0, History::keys)
    }

    fn replay(
        &self,
        _: &dyn Fn(usize) -> bool,
        read: &mut dyn FnMut(Saving<'_>) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        if let Some(stored) = &self.0 {
            stored.replay(&|_| true, &mut |saving| read(Saving { task: 0, ..saving }))?;
        }
        read(Saving {
            task: 0,
            bytes: self.1,
            is_stale: false,
        })
    }
}

impl<'a> Typed<'a> {
    pub(super) fn history(&self, store: &'a Store) -> PartHistory<'a> {
        PartHistory {
            store,
            component: &self.component.name,
            part: self.part,
            after_each: &|| {},
        }
    }

    /// All that one of so many tasks has of this history, in whole records; and their number.
    pub(super) fn rewrite(
        &self,
        history: &Merged<'_>,
        task: usize,
        tasks: usize,
    ) -> Result<(Vec<u8>, u64), Problem> {
        let stored = Stored {
            description: self.description,
            tasks_then: 1,
            cuts: Default::default(),
            tasks,
            task,
            upgrades: &self.persistence.upgrades,
        };
        let rewritten = self.persistence.with_part(self.part, |part| {
            let (mut bytes, expiry) = (Vec::new(), self.component.expiry);
            part.configure(Mode {
                durable: true,
                careful: false,
                expiry,
            });
            // A source's partitions have other types than the text that they are stored under.
            if self.component.role == crate::Role::Bolt {
                part.check(&stored)?;
            }
            let restore = || part.restore(&stored, history).map_err(Failure::stop);
            Fault::catch(restore).map_err(|fault| fault.to_string())?;
            let saved = part.save(Sweep::EVERYTHING, &mut bytes)?;
            Ok((bytes, saved.keys))
        });
        rewritten.unwrap_or_else(|| Err(format!("it has no {} state", self.part)))
    }
}
