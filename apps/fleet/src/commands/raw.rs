//! Shows a vehicle's messages as they came.

use std::collections::hash_map::Entry;

use anyhow::{Result, bail};
use clap::Args;
use fleet_logs::Shared;
use fleet_protocols::Format;
use serde::Serialize;

use super::scope::{InCompany, Scope};
use crate::master::{Id, Vehicle, When};
use crate::raw_log::{self, Content, Item};
use crate::time::{NEVER, to_timestamp};

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Options {
    #[command(flatten)]
    company: InCompany,
    /// The vehicle's name
    #[arg(long, value_name = "NAME")]
    vehicle: String,
    /// What was received from then on: a date or a time, by the company's clock, or `always`
    #[arg(long, value_name = "TIME")]
    from: When,
    /// And before then
    #[arg(long, value_name = "TIME")]
    to: Option<When>,
}

#[derive(Serialize)]
struct Row {
    received: String,
    /// Neither, for a part of an import.
    device: Option<String>,
    format: Option<Format>,
    hex: String,
}

impl Options {
    pub fn run(self, scope: &Scope) -> Result<()> {
        let store = scope.store()?;
        let Shared::Mongo(log) = raw_log::locate(&scope.home)? else {
            bail!("only a raw log on MongoDB can be read by vehicle");
        };
        let store = store.view();
        let company = self.company.find(&store)?;
        let vehicle = store.require::<Vehicle>(company, &self.vehicle)?;
        let calendar = store.calendar(company)?;
        let times = self.from.by(&calendar)?..self.to.map_or(Ok(NEVER), |it| it.by(&calendar))?;

        let (mut rows, mut names) = (
            Vec::new(),
            foldhash::HashMap::<Id, Option<String>>::default(),
        );
        log.read_back(vehicle, times, |entry| {
            let mut rest = entry.items;
            while !rest.is_empty() {
                let item = Item::take(&mut rest)?;
                let mut row = Row {
                    received: to_timestamp(item.received).to_string(),
                    device: None,
                    format: None,
                    hex: hex::encode(item.payload),
                };
                if let Content::Message(format) = item.content {
                    row.device = match names.entry(item.subject) {
                        Entry::Occupied(known) => known.get().clone(),
                        Entry::Vacant(new) => new.insert(store.name_of(item.subject)?).clone(),
                    };
                    row.format = Some(format);
                }
                rows.push(row);
            }
            anyhow::Ok(())
        })?;
        scope.print(&rows, "received device format hex")
    }
}
