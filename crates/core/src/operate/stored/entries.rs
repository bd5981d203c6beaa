//! State as entries of JSON: the export and the import.
//!
//! Both go through the component's own types, which fold patches in, and find each key's task.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{json, read_store};
use crate::builder::Launch;
use crate::clock::millis;
use crate::runtime::txn::Persistence;
use crate::state::{
    Description, History, Kind, Mode, Problem, STAMPED, Saving, Stored, Sweep, WHOLE, decode,
    encode,
};
use crate::topology::{Component, Fault, ImportCheck};
use crate::txn::store::{PartHistory, Store};
use crate::txn::{Complete, Label, Prepared, Section};
use crate::{Error, Failure, Topology, TopologyError};

/// Making a table to read entries into costs far more than reading one.
const CHECKED_TOGETHER: usize = 1024;

/// One value in a component's state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct StateEntry {
    /// The component's name.
    pub component: String,
    /// The part of its state. The default is `keyed`.
    #[serde(default = "keyed", skip_serializing_if = "is_keyed")]
    pub part: String,
    /// In a part that has a value for each task: the task's index.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<usize>,
    /// In any other part: the key.
    #[serde(deserialize_with = "Value::deserialize")]
    pub key: Value,
    /// Its value.
    #[serde(deserialize_with = "Value::deserialize")]
    pub value: Value,
    /// For a key that expires: when it last changed, in milliseconds since 1970. The default is now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<u64>,
}

fn keyed() -> String {
    Kind::Keyed.name().into()
}

fn is_keyed(part: &str) -> bool {
    part == Kind::Keyed.name()
}

/// One part of a component, with the types that read it.
struct Typed<'a> {
    component: &'a Component,
    persistence: &'a Persistence,
    part: &'a str,
    /// As it is stored.
    description: &'a Description,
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

/// What the store holds, if anything, and then further records; all as if one task had saved them.
struct Merged<'a>(Option<PartHistory<'a>>, &'a [u8]);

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
    fn history(&self, store: &'a Store) -> PartHistory<'a> {
        PartHistory {
            store,
            component: &self.component.name,
            part: self.part,
            after_each: &|| {},
        }
    }

    /// All that one of so many tasks has of this history, in whole records; and their number.
    fn rewrite(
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

    /// Where it keeps its state. It is an error if that is in memory.
    pub fn state_directory(&self) -> Result<PathBuf, TopologyError> {
        let problem =
            "the topology keeps no state on disk, unless it is given a directory: `--state DIR`";
        self.outline()?.state.ok_or(TopologyError::Setting(problem))
    }
}
