//! The long forms of the fault tests. `cargo test` runs the same code, for less long.

use anyhow::{Context, Result};
use rainband_services::{kafka, mongodb, postgres};
use xshell::{Cmd, Shell, cmd};

use crate::services;

pub fn simulate(shell: &Shell, first: u64, seeds: u64) -> Result<()> {
    let test = cmd!(
        shell,
        "cargo test --release --package rainband-core --lib simulation"
    );
    with_seeds(test, first, seeds)
}

/// Optimising its many bolts would take longer than it saves.
pub fn operators(shell: &Shell, first: u64, seeds: u64) -> Result<()> {
    with_seeds(
        cmd!(shell, "cargo test --package rainband --test operators"),
        first,
        seeds,
    )
}

fn with_seeds(test: Cmd<'_>, first: u64, seeds: u64) -> Result<()> {
    test.env("RAINBAND_SEEDS", format!("{first}..{}", first + seeds))
        .run()?;
    println!("{seeds} seeds agree with the model.");
    Ok(())
}

pub fn kill(shell: &Shell, kills: u32) -> Result<()> {
    let test = cmd!(
        shell,
        "cargo test --release --package web-analytics --test kills -- --nocapture"
    );
    test.env("RAINBAND_KILLS", kills.to_string()).run()?;
    // Each of these waits 2 s for its files to be quiet.
    let test = cmd!(
        shell,
        "cargo test --package files-to-db through_kills -- --include-ignored --nocapture"
    );
    let test = test.env("RAINBAND_KILLS", kills.div_ceil(10).to_string());
    services::with([&postgres::SERVICE], || Ok(test.run()?))
}

pub fn fleet(shell: &Shell, seeds: u32, rounds: u32) -> Result<()> {
    let tests = cmd!(
        shell,
        "cargo test --release --package fleet --package fleet-protocols --tests -- any_order fuzz_"
    );
    (tests.env("FLEET_SEEDS", seeds.to_string()))
        .env("FLEET_FUZZ_ROUNDS", "100000")
        .run()?;
    println!("The records agree for {seeds} seeds, and no frame has harmed a decoder.");
    let tests = cmd!(
        shell,
        "cargo test --release --package fleet --package fleet-protocols --tests -- long_scale_ --ignored --nocapture --test-threads=1"
    );
    let tests = tests.env("FLEET_ROUNDS", rounds.to_string());
    let servers = [&postgres::SERVICE, &kafka::SERVICE, &mongodb::SHARDED];
    services::with(servers, || Ok(tests.run()?))?;
    println!(
        "On a cluster they are those of the embedded service, through {rounds} rounds of kills."
    );
    Ok(())
}

/// The seed decides the faults, their targets and the commands, but not how they interleave.
pub fn chaos(shell: &Shell, faults: u32, seed: Option<u64>) -> Result<()> {
    let seed = seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
    println!("The seed is {seed}.");
    // With `--workspace`, the libraries are those that `ci` has built.
    let tests = cmd!(
        shell,
        "cargo test --workspace --test proof -- --ignored --nocapture --test-threads=1 chaos_ storm::"
    );
    (tests.env("RAINBAND_FAULTS", faults.to_string()))
        .env("RAINBAND_SEED", seed.to_string())
        .run()
        .with_context(|| {
            format!("to try again: cargo xtask chaos --faults {faults} --seed {seed}")
        })?;
    println!("The results agree with the model, through {faults} faults.");
    Ok(())
}

pub fn soak(shell: &Shell, minutes: u32) -> Result<()> {
    let test = cmd!(
        shell,
        "cargo test --workspace --test cli soak_ -- --ignored --nocapture"
    );
    test.env("RAINBAND_MINUTES", minutes.to_string()).run()?;
    println!("Nothing has grown in {minutes} minutes, and the totals are right.");
    Ok(())
}

/// In a debug build, where a number that overflows panics.
pub fn fuzz(shell: &Shell, seconds: u32, first: u64, only: &str) -> Result<()> {
    let tests = cmd!(
        shell,
        "cargo test --workspace --tests fuzz_{only} -- --include-ignored --show-output --test-threads=1"
    );
    (tests.env("RAINBAND_FUZZ_SECONDS", seconds.to_string()))
        .env("RAINBAND_FUZZ_FIRST", first.to_string())
        .run()
        .context("to repeat a round: cargo xtask fuzz --only TEST --first ROUND")?;
    println!("No mutant has harmed a parser.");
    Ok(())
}
