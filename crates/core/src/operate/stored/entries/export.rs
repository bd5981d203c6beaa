//! From the store to entries.

use std::collections::BTreeMap;

use serde_json::Value;

use super::StateEntry;
use super::typed::{Merged, Typed};
use crate::operate::stored::{json, read_store};
use crate::state::{History, Kind, Problem, STAMPED, decode};
use crate::txn::store::Store;
use crate::{Error, Topology};

impl Topology {
    /// All that the `wanted` components have stored, as of the last transaction that is decided.
    pub fn export_state(
        &self,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<impl Iterator<Item = Result<StateEntry, Error>>, Error> {
        let directory = self.state_directory()?;
        let (graph, persistence) = (self.graph.borrow(), self.persistence());
        let savings = read_store(&directory, |store, _| {
            let mut savings = Vec::new();
            for (name, stored) in store
                .manifest
                .layout
                .iter()
                .filter(|(name, _)| wanted(name))
            {
                for (part, description) in &stored.parts {
                    if matches!(description.kind, Kind::Output | Kind::Definition) {
                        continue;
                    }
                    let at = graph.find(name);
                    let at = at.ok_or_else(|| {
                        format!("it has state of `{name}`, which the topology lacks")
                    })?;
                    let (component, persistence) = (&graph.components[at], &persistence[at]);
                    let exported = Typed {
                        component,
                        persistence,
                        part,
                        description,
                    }
                    .export(store);
                    for (task, bytes) in
                        exported.map_err(|problem| format!("`{name}`: {problem}"))?
                    {
                        let blank = StateEntry {
                            component: name.clone(),
                            part: part.clone(),
                            task: (!description.kind.is_by_key()).then_some(task),
                            key: Value::Null,
                            value: Value::Null,
                            changed: None,
                        };
                        savings.push((blank, bytes));
                    }
                }
            }
            Ok(savings)
        })?;
        let entries = savings.into_iter().flat_map(|(blank, bytes)| {
            let mut at = 0;
            std::iter::from_fn(move || {
                let mut rest = bytes.get(at..).filter(|rest| !rest.is_empty())?;
                let entry = unpack(&blank, &mut rest);
                at = bytes.len() - if entry.is_ok() { rest.len() } else { 0 };
                Some(entry)
            })
        });
        Ok(entries
            .map(move |entry| entry.map_err(|problem| Error::state(Some(&directory), problem))))
    }
}

impl<'a> Typed<'a> {
    /// Each task's whole value, or else one saving with every key.
    fn export(&self, store: &'a Store) -> Result<BTreeMap<usize, Vec<u8>>, Problem> {
        if self.description.kind.is_by_key() {
            let (bytes, _) = self.rewrite(&Merged(Some(self.history(store)), &[]), 0, 1)?;
            return Ok([(0, bytes)].into());
        }
        let mut latest = BTreeMap::new();
        self.history(store).replay(&|_| true, &mut |saving| {
            latest.insert(saving.task, saving.bytes.to_vec());
            Ok(())
        })?;
        Ok(latest)
    }
}

/// Reads the first entry of a saving that has only whole values.
fn unpack(blank: &StateEntry, bytes: &mut &[u8]) -> Result<StateEntry, Problem> {
    let mut entry = blank.clone();
    if entry.task.is_none() {
        entry.key = json::read(bytes)?;
        let is_stamped = bytes
            .split_off_first()
            .is_some_and(|tag| tag & STAMPED != 0);
        entry.changed = is_stamped.then(|| decode(bytes)).transpose()?;
    }
    entry.value = json::read(bytes)?;
    Ok(entry)
}
