//! The servers that the connectors are tested against.

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use rainband_services::{ALL, Service, storm};

#[derive(clap::Args)]
pub struct Options {
    /// Stop them, and remove their data
    #[arg(long)]
    stop: bool,
    /// Only these servers. `storm` is only installed, with the libraries for shell components
    #[arg(value_parser = PossibleValuesParser::new(ALL.iter().map(|service| service.name).chain(["storm"])))]
    names: Vec<String>,
}

pub fn run(Options { stop, names }: &Options) -> Result<()> {
    let is_named = |service: &&Service| names.is_empty() || names.iter().any(|n| n == service.name);
    for service in ALL.iter().filter(is_named) {
        if *stop {
            service.remove()?;
        } else {
            service.start()?;
        }
        eprintln!(
            "{} is {}.",
            service.name,
            if *stop { "stopped" } else { "running" }
        );
    }
    if !stop && (names.is_empty() || names.iter().any(|name| name == "storm")) {
        storm::install()?;
    }
    Ok(())
}

/// Runs `work` with these servers up, and removes those that it had to start.
pub fn with<R>(
    services: impl IntoIterator<Item = &'static Service>,
    work: impl FnOnce() -> Result<R>,
) -> Result<R> {
    let missing: Vec<_> = services
        .into_iter()
        .filter(|service| !service.is_up())
        .collect();
    let result = missing
        .iter()
        .try_for_each(|service| service.start())
        .and_then(|()| work());
    let removed = missing.iter().try_for_each(|service| service.remove());
    result.and_then(|value| removed.map(|()| value))
}
