//! The long forms of the fault tests. `cargo test` runs the same code, for less long.

use anyhow::Result;
use xshell::{Shell, cmd};

pub fn simulate(shell: &Shell, first: u64, seeds: u64) -> Result<()> {
    cmd!(
        shell,
        "cargo test --release --package rainband-core --lib simulation"
    )
    .env("RAINBAND_SEEDS", format!("{first}..{}", first + seeds))
    .run()?;
    println!("{seeds} seeds agree with the model.");
    Ok(())
}

pub fn kill(shell: &Shell, kills: u32) -> Result<()> {
    let test = cmd!(
        shell,
        "cargo test --release --package web-analytics --test kills -- --nocapture"
    );
    Ok(test.env("RAINBAND_KILLS", kills.to_string()).run()?)
}
