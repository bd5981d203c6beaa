//! From entries to one transaction of the store.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use serde_json::Value;

use super::typed::{Merged, Typed};
use super::{StateEntry, is_keyed};
use crate::builder::Launch;
use crate::clock::millis;
use crate::operate::stored::json;
use crate::state::{Problem, STAMPED, WHOLE, encode};
use crate::topology::ImportCheck;
use crate::txn::store::Store;
use crate::txn::{Complete, Label, Prepared, Section};
use crate::{Error, Topology, TopologyError};

/// Making a table to read entries into costs far more than reading one.
const CHECKED_TOGETHER: usize = 1024;

impl Topology {
    /// Sets these entries in the stored state, which is made if there is none: all of them in one
    /// transaction, or none. Other keys stay. An error names an entry by the number that it came with.
    pub fn import_state(
        self,
        entries: impl IntoIterator<Item = (usize, StateEntry)>,
    ) -> Result<(), Error> {
        let (directory, persistence) = (self.state_directory()?, self.persistence());
        let refuse = |cause: &dyn std::fmt::Display| Error::state(Some(&directory), cause);
        let Launch { graph, state, .. } = Launch::new(self, None)?;
        let (mut store, layout) = state
            .map(|state| (state.store, state.layout))
            .expect("it has a directory");
        let manifest = store.manifest.clone();
        if manifest.decided > 0 && manifest.layout != layout {
            return Err(refuse(
                &"it is in the form of another build or parallelism; run this topology on it once, first",
            ));
        }
        let mut parts = BTreeMap::<_, (Typed<'_>, Added)>::new();
        let refuse_line = |name: &str, (number, problem): (usize, Problem)| {
            refuse(&format_args!(
                "cannot import line {number}, for `{name}`: {problem}"
            ))
        };
        for (number, entry) in entries {
            let name = &entry.component;
            let found = graph.find(name).zip(
                layout
                    .get(name)
                    .and_then(|c| c.parts.get_key_value(&entry.part)),
            );
            let (at, (part, description)) = found.ok_or_else(|| {
                let problem = format!(
                    "the topology has no component of that name with {} state",
                    entry.part
                );
                refuse_line(name, (number, problem))
            })?;
            let (component, persistence) = (&graph.components[at], &persistence[at]);
            let typed = Typed {
                component,
                persistence,
                part,
                description,
            };
            let (typed, added) = parts.entry((at, part)).or_insert((typed, Added::default()));
            added
                .push(typed, number, &entry)
                .map_err(|wrong| refuse_line(name, wrong))?;
        }
        let mut prepared = Prepared::default();
        for (typed, mut added) in parts.into_values() {
            added
                .check(&typed)
                .map_err(|wrong| refuse_line(&typed.component.name, wrong))?;
            let sections = typed
                .import(&store, added.savings)
                .map_err(|problem| refuse(&problem))?;
            prepared.sections.extend(sections);
        }
        let complete = Complete {
            id: manifest.decided + 1,
            parts: vec![Arc::new(prepared)],
            compaction: manifest.compaction,
            is_closed: false,
            is_last: false,
            is_repeat: false,
        };
        // This one has no output, so it is applied as soon as those before it are.
        let applied = manifest.applied + u64::from(manifest.applied == manifest.decided);
        store
            .decide(&complete, applied, &layout)
            .map(drop)
            .map_err(|error| refuse(&error))
    }

    /// For keyed state whose types allow more than it can use: `flaw` says what is wrong with a value
    /// that is to be imported, if anything is.
    pub fn check_imports(
        &self,
        component: &str,
        flaw: impl Fn(&Value) -> Option<String> + Send + Sync + 'static,
    ) -> Result<&Self, TopologyError> {
        let check = Some(ImportCheck(Arc::new(flaw)));
        self.configure_component(self.find(component)?, |component| {
            component.import_check = check
        });
        Ok(self)
    }
}

/// What an import has for one part, in its stored form.
#[derive(Default)]
struct Added {
    /// By task. All that goes by key is the first task's.
    savings: BTreeMap<usize, Vec<u8>>,
    /// The entries by key that the part's types have not read: each one's number, and its start.
    unchecked: Vec<(usize, usize)>,
}

impl Added {
    /// An error has the number of the entry that is wrong, which may be an earlier one.
    fn push(
        &mut self,
        typed: &Typed<'_>,
        number: usize,
        entry: &StateEntry,
    ) -> Result<(), (usize, Problem)> {
        let bytes = self.savings.entry(entry.task.unwrap_or(0)).or_default();
        let numbered = |problem| (number, problem);
        if entry.task.is_some() {
            bytes.clear();
            typed.pack(entry, bytes).map_err(numbered)?;
            return typed.check(bytes).map_err(numbered);
        }
        self.unchecked.push((number, bytes.len()));
        typed.pack(entry, bytes).map_err(numbered)?;
        match self.unchecked.len() < CHECKED_TOGETHER {
            true => Ok(()),
            false => self.check(typed),
        }
    }

    fn check(&mut self, typed: &Typed<'_>) -> Result<(), (usize, Problem)> {
        let unchecked = std::mem::take(&mut self.unchecked);
        let Some(&(first, start)) = unchecked.first() else {
            return Ok(());
        };
        let bytes = &self.savings[&0];
        typed.check(&bytes[start..]).or_else(|problem| {
            let ends = unchecked[1..]
                .iter()
                .map(|next| next.1)
                .chain([bytes.len()]);
            for (&(number, start), end) in unchecked.iter().zip(ends) {
                typed
                    .check(&bytes[start..end])
                    .map_err(|problem| (number, problem))?;
            }
            Err((first, problem))
        })
    }
}

impl<'a> Typed<'a> {
    /// Adds an entry's stored form.
    fn pack(&self, entry: &StateEntry, out: &mut Vec<u8>) -> Result<(), Problem> {
        let tasks = self.component.parallelism;
        match (self.description.kind.is_by_key(), entry.task) {
            (true, None) => {
                json::write(&entry.key, out)?;
                out.push(WHOLE + STAMPED);
                encode(
                    &entry.changed.unwrap_or_else(|| millis(SystemTime::now())),
                    out,
                )?;
            }
            (false, Some(task)) if task < tasks => {}
            (true, Some(_)) => return Err("it goes by its key, and can name no `task`".into()),
            (false, _) => return Err(format!("it needs a `task` below {tasks}")),
        }
        let check = self
            .component
            .import_check
            .as_ref()
            .filter(|_| is_keyed(self.part));
        check
            .and_then(|check| check.0(&entry.value))
            .map_or(Ok(()), Err)?;
        json::write(&entry.value, out)
    }

    /// Whether the part's types can read these entries.
    fn check(&self, entries: &[u8]) -> Result<(), Problem> {
        self.rewrite(&Merged(None, entries), 0, 1).map(drop)
    }

    /// The part's sections for a transaction that adds these savings, each with its task.
    fn import(
        &self,
        store: &'a Store,
        added: BTreeMap<usize, Vec<u8>>,
    ) -> Result<Vec<Section>, Problem> {
        let section = |task, (bytes, keys)| Section {
            label: Label {
                component: self.component.name.clone(),
                task,
                part: self.part.into(),
                keys,
            },
            bytes,
            is_stored: true,
            once: false,
        };
        if !self.description.kind.is_by_key() {
            return Ok(added
                .into_iter()
                .map(|(task, bytes)| section(task, (bytes, 0)))
                .collect());
        }
        let (all, tasks) = (
            Merged(Some(self.history(store)), &added[&0]),
            self.component.parallelism,
        );
        (0..tasks)
            .map(|task| Ok(section(task, self.rewrite(&all, task, tasks)?)))
            .collect()
    }
}
