//! The fleet service under load. The simulator's `load` example measures it and prints a table.

use anyhow::Result;
use xshell::{Shell, cmd};

/// Each is `fleet-` and a case of the measuring program.
pub const CASES: [&str; 7] = [
    "fleet-connections",
    "fleet-vehicles",
    "fleet-connections-together",
    "fleet-vehicles-together",
    "fleet-backlog",
    "fleet-backlog-newest-first",
    "fleet-kill",
];

/// Runs each case once, for 60 s.
pub fn run(shell: &Shell, cases: &[&str]) -> Result<()> {
    let cases = cases.iter().filter_map(|case| case.strip_prefix("fleet-"));
    let target = shell.var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    let release = shell.current_dir().join(target).join("release");
    cmd!(
        shell,
        "cargo build --release --bin fleet --example load --package fleet --package fleet-simulator"
    )
    .run()?;
    cmd!(shell, "{release}/examples/load {release}/fleet {cases...}").run()?;
    Ok(())
}
