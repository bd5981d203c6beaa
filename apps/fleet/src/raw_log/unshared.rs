//! Takes the place of `shared` in a build that has neither Kafka nor MongoDB.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::{Intake, Retention};
use crate::home::Home;
use crate::master::{Id, Master};
use crate::time::Millis;

pub struct Forwarder {
    pub intake: Arc<Intake>,
}

impl Forwarder {
    pub fn start(home: &Home, _: &Arc<Master>) -> Result<Self> {
        match locate(home)? {}
    }
}

pub struct Cleaner;

impl Cleaner {
    pub fn start(home: &Home, _: Retention) -> Result<Self> {
        match home.raw_log {
            Some(_) => match locate(home)? {},
            None => Ok(Self),
        }
    }
}

pub fn locate(_: &Home) -> Result<std::convert::Infallible> {
    bail!("`--raw-log` needs a build with the cargo feature `scale`")
}

pub fn is_all_processed(home: &Home) -> Result<bool> {
    match locate(home)? {}
}

pub(super) fn read_back(home: &Home, _: &[Id], _: Millis, _: &mut dyn FnMut(&[u8])) -> Result<()> {
    match locate(home)? {}
}

pub(super) fn import(home: &Home, _: Id, _: &[Vec<u8>], _: &[u8]) -> Result<()> {
    match locate(home)? {}
}
