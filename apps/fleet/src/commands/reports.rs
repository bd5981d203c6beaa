//! The commands that read a company's records.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use jiff::civil;

use super::scope::{InCompany, Scope, calendar};
use crate::master::{Master, NOBODY, Vehicle};
use crate::records::{Filter, History, Reports, Rollup};
use crate::time::now;

const COUNTS: &str = "vehicle driver distance_km driving_s speeding_s speeding harsh_acceleration \
    harsh_braking harsh_cornering idling over_rev danger_zone alarms";

#[derive(Subcommand)]
pub enum Command {
    /// Show where a company's vehicles are
    Status(InCompany),
    /// Show the work sheets; with --json, also their trips, stops, time charts and histograms
    Report(Selection),
    /// Show the violations
    Violations(Selection),
    /// Show the stays in zones that are no danger
    Visits(Selection),
    /// Show the counts behind drivers' scores
    Counts {
        #[command(flatten)]
        selection: Selection,
        /// The length of time that each row adds up
        #[arg(long, default_value = "month")]
        by: Rollup,
    },
    /// Show one vehicle's speed and distance at every fix
    Tachograph(Selection),
}

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Selection {
    #[command(flatten)]
    company: InCompany,
    /// Only this vehicle
    #[arg(long, value_name = "NAME")]
    vehicle: Option<String>,
    /// The first working day
    #[arg(long, value_name = "DATE")]
    from: Option<civil::Date>,
    /// The last
    #[arg(long, value_name = "DATE")]
    to: Option<civil::Date>,
}

impl Selection {
    fn filter(&self, scope: &Scope) -> Result<Filter> {
        let store = scope.store()?;
        let (store, from, to) = (store.view(), self.from, self.to);
        let company = self.company.find(&store)?;
        let vehicle = self
            .vehicle
            .as_ref()
            .map_or(Ok(NOBODY), |it| store.require::<Vehicle>(company, it))?;
        Ok(Filter {
            company,
            vehicle,
            calendar: calendar(&store, company)?,
            from,
            to,
        })
    }
}

impl Command {
    pub fn run(self, scope: &Scope) -> Result<()> {
        let (store, reports) = (scope.store()?, Reports::open(&scope.data)?);
        match self {
            Self::Status(company) => {
                let company = company.find(&store.view())?;
                let listed = store.view().list::<Vehicle>(company, now())?;
                let listed = HashSet::<_>::from_iter(listed.iter().map(|(name, _)| name.as_str()));
                let mut rows = reports.status(company)?;
                rows.retain(|row| row["vehicle"].as_str().is_some_and(|name| listed.contains(name)));
                scope.print(&rows, "vehicle status driver time lat lon speed_kmh")
            }
            Self::Report(it) => scope.print(
                &reports.work_sheets(&it.filter(scope)?)?,
                "date vehicle driver start_time end_time distance_km driving_s idling_s break_s top_speed_kmh fuel_l",
            ),
            Self::Violations(it) => scope.print(
                &reports.violations(&it.filter(scope)?)?,
                "start_time end_time vehicle driver kind zone peak threshold is_late is_withdrawn",
            ),
            Self::Visits(it) => {
                scope.print(&reports.visits(&it.filter(scope)?)?, "start_time end_time vehicle driver zone is_ongoing")
            }
            Self::Counts { selection, by } => {
                let rows = reports.counts(by, &selection.filter(scope)?)?;
                scope.print(&rows, &format!("{} {COUNTS}", by.field()))
            }
            Self::Tachograph(it) => {
                let filter = it.filter(scope)?;
                ensure!(filter.vehicle != NOBODY, "name a vehicle, with --vehicle");
                let profile = Master::open(&scope.data)?.read().profile(filter.vehicle);
                let profile = profile.context("the master data lacks the vehicle")?;
                let points = History::open(&scope.data)?.tachograph(filter.vehicle, &profile, &filter.times())?;
                scope.print(&points, "time speed_kmh distance_km rpm lat lon activity")
            }
        }
    }
}
