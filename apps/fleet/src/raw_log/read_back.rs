//! Reads what a log of any kind still keeps, beside the processes that write and clean it.

use anyhow::Result;
use rainband::kit::journal;

use super::{DIRECTORY, Item, shared};
use crate::home::Home;
use crate::master::Id;
use crate::time::{Millis, to_system};

/// Visits at least all that has been received since a time from devices in these vehicles.
pub fn read_back(
    home: &Home,
    vehicles: &[Id],
    since: Millis,
    mut visit: impl FnMut(&Item<'_>),
) -> Result<()> {
    let mut outcome = Ok(());
    let mut visit_all = |mut items: &[u8]| {
        while outcome.is_ok() && !items.is_empty() {
            outcome = Item::take(&mut items).map(|item| visit(&item));
        }
    };
    let directory = home.data.join(DIRECTORY);
    if home.raw_log.is_some() {
        shared::read_back(home, vehicles, since, &mut visit_all)?;
    } else if directory.try_exists()? {
        journal::peek(&directory, to_system(since), visit_all)?;
    }
    outcome
}
