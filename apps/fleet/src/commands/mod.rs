//! The command line.

mod devices;
mod gateway;
mod passwords;
mod people;
mod print;
#[cfg(feature = "scale")]
mod raw;
mod reports;
mod run;
#[cfg(feature = "scale")]
mod scale;
mod scope;
mod serve;
mod signals;
mod upkeep;
mod users;
mod vehicles;
mod zones;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use scope::Scope;

use crate::home::Home;

/// A telematics service: from vehicles' devices to each company's records
#[derive(Parser)]
#[command(name = "fleet", version)]
struct Line {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    home: Home,
    /// Print JSON, with all fields
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Take devices' messages and keep the records, until Ctrl-C
    Serve(Box<serve::Serve>),
    /// Only take devices' messages, into a raw log that many share
    Gateway(gateway::Options),
    #[cfg(feature = "scale")]
    #[command(flatten)]
    Scale(scale::Command),
    /// Register simulated vehicles, and drive them against a service that is running
    Simulate(fleet_simulator::Options),
    /// Send a recorded drive through the analysis: GPX, NMEA or CSV
    Import(run::ImportFile),
    /// Show what a device's frame says
    Decode(run::Decode),
    /// Show a vehicle's messages as they came, from a raw log on MongoDB
    #[cfg(feature = "scale")]
    Raw(raw::Options),
    #[command(flatten)]
    Report(reports::Command),
    /// Companies: their calendars and thresholds
    #[command(subcommand)]
    Company(vehicles::Companies),
    /// Classes of vehicles, which share thresholds
    #[command(subcommand)]
    Class(vehicles::Classes),
    /// Vehicles
    #[command(subcommand)]
    Vehicle(vehicles::Vehicles),
    /// The devices in vehicles, and those that are unknown or faulty
    #[command(subcommand)]
    Device(devices::Devices),
    /// Drivers and their badges
    #[command(subcommand)]
    Driver(people::Drivers),
    /// Who drives which vehicle when
    #[command(subcommand)]
    Shift(people::Shifts),
    /// Danger zones, speed limits, and places whose visits are recorded
    #[command(subcommand)]
    Zone(zones::Zones),
    /// Those who log in to the pages
    #[command(subcommand)]
    User(users::Users),
    /// Copy all the data as it is at one moment; the service may be running
    Backup(upkeep::Backup),
    /// Check a backup, and make a new data directory of it
    Restore(upkeep::Restore),
    /// Print the API's OpenAPI document
    Openapi,
}

impl Command {
    fn run(self, scope: &Scope) -> Result<ExitCode> {
        let done = match self {
            Self::Serve(it) => it.run(scope),
            Self::Gateway(it) => it.run(scope),
            #[cfg(feature = "scale")]
            Self::Scale(it) => return it.run(scope),
            Self::Simulate(options) => run::simulate(&options, scope),
            Self::Import(it) => it.run(scope),
            Self::Decode(it) => it.run(),
            #[cfg(feature = "scale")]
            Self::Raw(it) => it.run(scope),
            Self::Report(it) => it.run(scope),
            Self::Company(it) => it.run(scope),
            Self::Class(it) => it.run(scope),
            Self::Vehicle(it) => it.run(scope),
            Self::Device(it) => it.run(scope),
            Self::Driver(it) => it.run(scope),
            Self::Shift(it) => it.run(scope),
            Self::Zone(it) => it.run(scope),
            Self::User(it) => it.run(scope),
            Self::Backup(it) => it.run(scope),
            Self::Restore(it) => it.run(scope),
            Self::Openapi => print::json(&crate::web::document()),
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}

pub fn main() -> ExitCode {
    let Line {
        command,
        home,
        json: is_json,
    } = Line::parse();
    match passwords::add_to(home).and_then(|home| command.run(&Scope { home, is_json })) {
        Ok(code) => code,
        // Its reader has had enough, as `head` does.
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|it| it.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
