//! The command line.

mod devices;
mod people;
mod print;
mod reports;
mod run;
mod scope;
mod upkeep;
mod users;
mod vehicles;
mod zones;

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use scope::Scope;

/// A telematics service: from vehicles' devices to each company's records
#[derive(Parser)]
#[command(name = "fleet", version)]
struct Line {
    #[command(subcommand)]
    command: Command,
    /// The directory that has everything
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        env = "FLEET_DATA",
        default_value = "fleet-data"
    )]
    data: PathBuf,
    /// Print JSON, with all fields
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Take devices' messages and keep the records, until Ctrl-C
    Serve(Box<run::Serve>),
    /// Register simulated vehicles, and drive them against a service that is running
    Simulate(fleet_simulator::Options),
    /// Send a recorded drive through the analysis: GPX, NMEA or CSV
    Import(run::ImportFile),
    /// Show what a device's frame says
    Decode(run::Decode),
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
    fn run(self, scope: &Scope) -> Result<()> {
        match self {
            Self::Serve(it) => it.run(scope),
            Self::Simulate(options) => run::simulate(&options, scope),
            Self::Import(it) => it.run(scope),
            Self::Decode(it) => it.run(),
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
        }
    }
}

pub fn main() -> ExitCode {
    let Line {
        command,
        data,
        json,
    } = Line::parse();
    match command.run(&Scope {
        data,
        is_json: json,
    }) {
        Ok(()) => ExitCode::SUCCESS,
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
