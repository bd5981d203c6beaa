//! The commands that read a company's records.

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use jiff::civil;

use super::scope::{InCompany, Scope};
use crate::master::{Master, NOBODY, Vehicle};
use crate::records::{Filter, History, Reports, Rollup, Which};

const SHEETS: &str = "date vehicle driver start_time end_time distance_km driving_s idling_s \
    break_s top_speed_kmh fuel_l";
const VIOLATIONS: &str =
    "start_time end_time vehicle driver kind zone peak threshold is_late is_withdrawn";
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
            vehicle,
            from,
            to,
            ..Filter::all_of(company, &store)?
        })
    }
}

impl Command {
    fn company(&self) -> &InCompany {
        match self {
            Self::Status(company) => company,
            Self::Report(it)
            | Self::Violations(it)
            | Self::Visits(it)
            | Self::Counts { selection: it, .. }
            | Self::Tachograph(it) => &it.company,
        }
    }

    pub fn run(self, scope: &Scope) -> Result<()> {
        let (store, reports) = (scope.store()?, Reports::open(&scope.home)?);
        let company = self.company().find(&store.view())?;
        let reports = reports.of(company)?;
        match self {
            Self::Status(_) => {
                let rows = reports.status(company)?;
                scope.print(&rows, "vehicle status driver time lat lon speed_kmh")
            }
            Self::Report(it) => {
                let mut sheets = reports.work_sheets(&it.filter(scope)?, None, usize::MAX)?;
                sheets
                    .sort_by_cached_key(|it| (it.date.clone(), it.vehicle.clone(), it.start_time));
                scope.print(&sheets, SHEETS)
            }
            Self::Violations(it) => {
                let which = Which {
                    withdrawn_too: true,
                    ..Which::default()
                };
                let mut rows = reports.violations(&it.filter(scope)?, which, None, usize::MAX)?;
                rows.sort_by_cached_key(|it| (it.start_time, it.vehicle.clone(), it.kind.clone()));
                scope.print(&rows, VIOLATIONS)
            }
            Self::Visits(it) => scope.print(
                &reports.visits(&it.filter(scope)?)?,
                "start_time end_time vehicle driver zone is_ongoing",
            ),
            Self::Counts { selection, by } => {
                let rows = reports.counts(by, &selection.filter(scope)?)?;
                scope.print(&rows, &format!("{} {COUNTS}", by.field()))
            }
            Self::Tachograph(it) => {
                let filter = it.filter(scope)?;
                ensure!(filter.vehicle != NOBODY, "name a vehicle, with --vehicle");
                let profile = Master::open(&scope.home)?.read().profile(filter.vehicle);
                let profile = profile.context("the master data lacks the vehicle")?;
                let points = History::open(&scope.home)?.of(company)?.tachograph(
                    filter.vehicle,
                    &profile,
                    &filter.times(),
                )?;
                scope.print(&points, "time speed_kmh distance_km rpm lat lon activity")
            }
        }
    }
}
