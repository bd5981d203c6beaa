//! Formatters, linters and type checkers, and the builds that only need to succeed.

use anyhow::Result;
use rainband_services::storm;
use xshell::{Shell, cmd};

use super::CONSOLE_PAGES;
use crate::bench;

pub fn rust(shell: &Shell) -> Result<()> {
    cmd!(shell, "cargo fmt --all --check").run()?;
    let clippy = cmd!(
        shell,
        "cargo clippy --workspace --all-targets --all-features -- -D warnings"
    );
    Ok(clippy.run()?)
}

/// The light build of fleet, the reference and the benchmarks.
pub fn other_builds(shell: &Shell) -> Result<()> {
    bench::build_jvm_peers(shell)?;
    // The demonstration builds fleet without its drivers.
    cmd!(
        shell,
        "cargo clippy --workspace --no-default-features --bin fleet -- -D warnings"
    )
    .run()?;
    // With Clippy's features, it finds the libraries checked already.
    cmd!(shell, "cargo doc --workspace --no-deps --all-features")
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()?;
    let _inside = shell.push_dir("bench");
    rust(shell)?;
    Ok(cmd!(shell, "cargo test --package workloads").run()?)
}

pub fn scripts(shell: &Shell) -> Result<()> {
    let (ruff, mypy) = (storm::program("ruff"), storm::program("mypy"));
    cmd!(shell, "{ruff} check --no-cache").run()?;
    cmd!(shell, "{ruff} format --check --no-cache").run()?;
    let files = |pattern: &str| cmd!(shell, "git ls-files {pattern}").read();
    // One at a time, as they are programs of their own, and may share a name.
    for file in files("*.py")?
        .lines()
        .filter(|file| !file.contains("/tests/"))
    {
        cmd!(
            shell,
            "{mypy} --cache-dir=target/mypy --ignore-missing-imports {file}"
        )
        .run()?;
    }
    for file in files("*.js")?
        .lines()
        .filter(|file| !file.starts_with("crates/console/"))
    {
        cmd!(shell, "node --check {file}").run()?;
    }
    let _inside = shell.push_dir(CONSOLE_PAGES);
    cmd!(shell, "npm ci --no-audit --no-fund").run()?;
    Ok(cmd!(shell, "npm run lint").run()?)
}
