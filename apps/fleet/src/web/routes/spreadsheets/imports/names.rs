//! Finds what a company has by a name as somebody has typed it.

use std::collections::HashMap;

use anyhow::Result;
use fleet_sheets::folded;

use crate::master::{Edit, Entity, Id};
use crate::time::now;

pub struct Known<T> {
    pub id: Id,
    pub name: String,
    pub version: T,
}

/// By folded name.
pub struct Names<T>(HashMap<String, Vec<Known<T>>>);

impl<T: Entity> Names<T> {
    pub fn open(store: &Edit<'_>, company: Id) -> Result<Self> {
        let mut names = Self(HashMap::new());
        for (id, name, version) in store.list(company, now())? {
            names.add(Known { id, name, version });
        }
        Ok(names)
    }

    pub fn add(&mut self, known: Known<T>) {
        self.0.entry(folded(&known.name)).or_default().push(known);
    }

    /// Case, width and the kind of space count only where they tell two things apart.
    pub fn find(&self, name: &str) -> Option<&Known<T>> {
        match self.0.get(&folded(name))?.as_slice() {
            [only] => Some(only),
            several => several.iter().find(|it| it.name == name),
        }
    }

    /// The same for all spellings of one thing, whether it is known or new.
    pub fn key(&self, name: &str) -> (Option<Id>, String) {
        (self.find(name).map(|it| it.id), folded(name))
    }
}
