//! The wall between companies. All of it is here.
//!
//! A route gets its company only from [`Tenant::company`]. Any other id in a request is a [`Ref`],
//! which is of no use until [`Tenant::own`] has found it to be that company's.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::Deserialize;

use super::answer::{Answer, Failure};
use super::app::{App, Desk, Lease};
use super::visitor::Visitor;
use crate::database::word;
use crate::master::{Company, Device, Entity, Id, NOBODY, Vehicle};
use crate::office::{Caller, Key, Role, User};
use crate::records::{History, Reports, ViolationKey};
use crate::refusal::{Code, insist};
use crate::time::now;

/// An id that a request has given.
#[derive(Deserialize)]
#[serde(transparent, bound = "")]
pub struct Ref<T>(Id, #[serde(skip)] PhantomData<fn() -> T>);

impl<T> Clone for Ref<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ref<T> {}

/// A kind of thing that belongs to a company.
pub trait Owned {
    /// In messages, and in the routes' paths.
    const NAME: &str;

    fn owner(desk: &Desk, id: Id) -> Result<Option<Id>>;
}

impl<T: Entity> Owned for T {
    const NAME: &str = T::KIND;

    fn owner(desk: &Desk, id: Id) -> Result<Option<Id>> {
        match T::KIND {
            Device::KIND if desk.store.view().company_of::<T>(id)?.is_some() => {
                desk.store.view().company_of_device(id)
            }
            _ => desk.store.view().company_of::<T>(id),
        }
    }
}

impl Owned for User {
    const NAME: &str = "user";

    fn owner(desk: &Desk, id: Id) -> Result<Option<Id>> {
        desk.office.company_of("users", id)
    }
}

impl Owned for Key {
    const NAME: &str = "key";

    fn owner(desk: &Desk, id: Id) -> Result<Option<Id>> {
        desk.office.company_of("keys", id)
    }
}

/// What is another's gets the same answer as what there is not.
pub fn no_such(kind: &str) -> anyhow::Error {
    Code::NotFound.because(format!("there is no such {kind}"))
}

/// What the guard has found out, for the route.
#[derive(Clone)]
pub struct Admission {
    pub app: Arc<App>,
    pub visitor: Visitor,
    names: HashMap<String, String>,
    entered: Option<(Caller, Id)>,
}

impl Admission {
    /// `names` are the parts of the path.
    pub fn new(app: Arc<App>, visitor: Visitor, names: HashMap<String, String>) -> Self {
        Self {
            app,
            visitor,
            names,
            entered: None,
        }
    }

    /// Lets a caller into the company that the path names, or else into their own.
    pub fn enter(&mut self, desk: &Desk, caller: Caller, role: Role) -> Result<()> {
        let is_operator = caller.role == Role::Operator;
        let company = match self.names.get(Company::KIND) {
            Some(named) => named.parse().ok().filter(|&id| id != NOBODY),
            None => Some(caller.company),
        };
        let company = company
            .filter(|&id| is_operator || id == caller.company)
            .ok_or_else(|| no_such("company"))?;
        let store = desk.store.view();
        let exists = store.company_of::<Company>(company)?.is_some()
            && store.version::<Company>(company, now())?.is_some();
        insist!(
            exists || (is_operator && company == NOBODY),
            NotFound,
            "there is no such company"
        );
        insist!(
            caller.role >= role,
            Forbidden,
            "this needs the role {}",
            word(role)
        );
        self.entered = Some((caller, company));
        Ok(())
    }

    pub fn caller(&self) -> Option<&Caller> {
        self.entered.as_ref().map(|(caller, _)| caller)
    }

    pub fn company(&self) -> Id {
        self.entered
            .as_ref()
            .map_or(NOBODY, |&(_, company)| company)
    }
}

/// For a route that anybody may call.
pub struct Guest {
    pub app: Arc<App>,
    pub desk: Lease,
    pub visitor: Visitor,
}

/// For a route that needs a role. The operators' own things belong to the company 0.
pub struct Tenant {
    pub app: Arc<App>,
    pub desk: Lease,
    pub visitor: Visitor,
    pub caller: Caller,
    company: Id,
    names: HashMap<String, String>,
    /// If it has a database of its own.
    private: OnceCell<Option<Private>>,
}

type Private = (Box<Reports>, Box<History>);

fn admission(request: &mut Parts) -> Result<Admission> {
    request
        .extensions
        .remove()
        .context("the route has no guard")
}

impl<S: Sync> FromRequestParts<S> for Guest {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Answer<Self> {
        let Admission { app, visitor, .. } = admission(request)?;
        Ok(Self {
            desk: app.desk()?,
            app,
            visitor,
        })
    }
}

impl<S: Sync> FromRequestParts<S> for Tenant {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Answer<Self> {
        let Admission {
            app,
            visitor,
            names,
            entered,
        } = admission(request)?;
        let (caller, company) = entered.context("the route has no role")?;
        Ok(Self {
            desk: app.desk()?,
            app,
            visitor,
            caller,
            company,
            names,
            private: OnceCell::new(),
        })
    }
}

impl Tenant {
    pub fn company(&self) -> Id {
        self.company
    }

    /// In the database that has the company's records.
    pub fn reports(&self) -> Result<&Reports> {
        Ok(self.private()?.map_or(&self.desk.reports, |it| &it.0))
    }

    /// The same.
    pub fn history(&self) -> Result<&History> {
        Ok(self.private()?.map_or(&self.desk.history, |it| &it.1))
    }

    /// They are opened once, so that a route can read all of one moment.
    fn private(&self) -> Result<Option<&Private>> {
        if self.private.get().is_none() {
            let reports = self.desk.reports.of(self.company)?.into_private();
            let history = self.desk.history.of(self.company)?.into_private();
            _ = self.private.set(reports.zip(history));
        }
        Ok(self.private.get().and_then(Option::as_ref))
    }

    /// The thing may have been removed, as its records stay.
    pub fn own<T: Owned>(&self, Ref(id, _): Ref<T>) -> Result<Id> {
        let is_own = T::owner(&self.desk, id)? == Some(self.company);
        is_own.then_some(id).ok_or_else(|| no_such(T::NAME))
    }

    /// 0 for none.
    pub fn own_or_nobody<T: Owned>(&self, given: Option<Ref<T>>) -> Result<Id> {
        given.map_or(Ok(NOBODY), |it| self.own(it))
    }

    /// The thing of this kind that the path names.
    pub fn subject<T: Owned>(&self) -> Result<Id> {
        let id = self.word(T::NAME)?.parse().map_err(|_| no_such(T::NAME))?;
        self.own(Ref::<T>(id, PhantomData))
    }

    /// A part of the path, as it was sent.
    pub fn word(&self, name: &str) -> Result<&str> {
        Ok(self
            .names
            .get(name)
            .with_context(|| format!("the route has no {{{name}}}"))?)
    }

    pub fn own_violation(&self, id: &str) -> Result<ViolationKey> {
        let key: ViolationKey = id.parse().map_err(|_| no_such("violation"))?;
        let is_own = Vehicle::owner(&self.desk, key.vehicle)? == Some(self.company);
        (is_own && self.reports()?.violation(&key)?.is_some())
            .then_some(key)
            .ok_or_else(|| no_such("violation"))
    }
}
