//! The fleet service under load. The simulator's `load` example measures it and prints a table.

use anyhow::Result;
use rainband_services::{kafka, mongodb, postgres};
use xshell::{Shell, cmd};

use crate::{fleet, services};

/// These are scripts in the pages' `bench`.
const IN_CHROMIUM: [&str; 2] = ["screen", "reports"];

/// Each is `fleet-` and a case of the measuring program, or a script.
pub const CASES: [&str; 11] = [
    "fleet-screen",
    "fleet-reports",
    "fleet-connections",
    "fleet-vehicles",
    "fleet-connections-together",
    "fleet-vehicles-together",
    "fleet-backlog",
    "fleet-backlog-newest-first",
    "fleet-kill",
    "fleet-tiers",
    "fleet-mongodb",
];

/// Runs each case once.
pub fn run(shell: &Shell, cases: &[&str]) -> Result<()> {
    let cases = cases.iter().filter_map(|case| case.strip_prefix("fleet-"));
    let (scripts, cases): (Vec<_>, Vec<_>) = cases.partition(|case| IN_CHROMIUM.contains(case));
    let (tiers, cases): (Vec<_>, Vec<_>) = cases.into_iter().partition(|&case| case == "tiers");
    let (raw_log, cases): (Vec<_>, Vec<_>) = cases.into_iter().partition(|&case| case == "mongodb");
    let release = fleet::release_directory(shell);
    fleet::build_pages(shell)?;
    cmd!(
        shell,
        "cargo build --release --bin fleet --example load --example tiers --example mongodb_rates --package fleet --package fleet-logs --package fleet-simulator"
    )
    .run()?;
    if !cases.is_empty() {
        cmd!(shell, "{release}/examples/load {release}/fleet {cases...}").run()?;
    }
    if !tiers.is_empty() {
        let servers = [&postgres::SERVICE, &kafka::SERVICE, &mongodb::SHARDED];
        let measure = cmd!(shell, "{release}/examples/tiers {release}/fleet");
        services::with(servers, || Ok(measure.run()?))?;
    }
    if !raw_log.is_empty() {
        let measure = cmd!(shell, "{release}/examples/mongodb_rates");
        services::with([&mongodb::SHARDED], || Ok(measure.run()?))?;
    }
    let _inside = shell.push_dir(fleet::PAGES);
    for script in scripts {
        cmd!(shell, "node bench/{script}.ts")
            .env("FLEET", release.join("fleet"))
            .run()?;
    }
    Ok(())
}
