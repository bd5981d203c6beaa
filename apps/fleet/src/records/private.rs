//! Gives a company a database of its own, and finds it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Deref;

use anyhow::{Result, ensure};

use crate::database::Db;
use crate::home::Home;
use crate::master::{Edit, Id, PrivateDatabase, Store};

/// The reports or the history of one company, wherever they are.
pub enum OfCompany<'a, T> {
    Shared(&'a T),
    Private(Box<T>),
}

impl<T> OfCompany<'_, T> {
    pub fn into_private(self) -> Option<Box<T>> {
        match self {
            Self::Shared(_) => None,
            Self::Private(own) => Some(own),
        }
    }
}

impl<T> Deref for OfCompany<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self {
            Self::Shared(shared) => shared,
            Self::Private(own) => own,
        }
    }
}

/// A company stays in the database that it was made with, so each is looked up once.
pub(super) struct Directory {
    pub home: Home,
    urls: RefCell<HashMap<Id, Option<String>>>,
}

impl Directory {
    pub(super) fn new(home: &Home) -> Self {
        Self {
            home: home.clone(),
            urls: RefCell::default(),
        }
    }

    /// `None` if the company is in the shared one.
    pub(super) fn open_private(&self, company: Id) -> Result<Option<Db>> {
        let mut urls = self.urls.borrow_mut();
        let url = match urls.entry(company) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let private = Store::open(&self.home)?.view().private_database(company)?;
                new.insert(private.map(|it| it.url))
            }
        };
        url.as_deref().map(super::open_private).transpose()
    }
}

/// Gives a new company an unused database, or tells where an older one's now is. It is a part of
/// the edit that sets the company.
pub fn give_database(master: &Edit<'_>, company: Id, is_new: bool, url: &str) -> Result<()> {
    let old = master.private_database(company)?;
    ensure!(
        is_new || old.is_some(),
        "only a new company can get a database of its own"
    );
    claim(master, url, company, is_new)?;
    master.set_private_database(&PrivateDatabase {
        company,
        url: url.into(),
        ..old.unwrap_or_default()
    })
}

fn claim(master: &Edit<'_>, url: &str, company: Id, is_new: bool) -> Result<()> {
    let db = super::open_private(url)?;
    db.write(|| {
        let owner = db.value::<Id>("SELECT id FROM owner", ())?;
        if !is_new {
            ensure!(
                owner == Some(company),
                "that database does not have this company's records; copy them there first"
            );
            return Ok(());
        }
        // The owner is stored before the master data, so a command that fails may leave one behind.
        let has_owner = (owner.map(|id| master.private_database(id)).transpose()?)
            .flatten()
            .is_some();
        let is_used = "SELECT 1 WHERE to_regclass('fleet_master.entities') IS NOT NULL \
            OR EXISTS (SELECT 1 FROM rainband_heads)";
        ensure!(
            !has_owner && !db.exists(is_used, ())?,
            "that database is in use; give a new one"
        );
        db.batch("DELETE FROM owner")?;
        db.execute("INSERT INTO owner VALUES (?)", [company])
            .map(drop)
    })
}
