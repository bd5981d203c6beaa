//! Everything that must pass before a change goes in.

use anyhow::{Result, ensure};
use rainband_services::storm;
use xshell::{Shell, cmd};

use crate::{bench, services};

/// Real logs and traces, which are kept outside the repository.
const DATA_DIRECTORY: &str = "../shared/data";

const BROWSER_TESTS: &str = "crates/console/tests/browser";

const EACH_FAULT: &str = "cluster_comes_through_each_fault";

pub fn run(shell: &Shell) -> Result<()> {
    let _shared = shell.push_env("CARGO_TARGET_DIR", shell.current_dir().join("target"));
    // Nothing is built twice here, so to keep what a second build could use only costs time.
    let _whole = shell.push_env("CARGO_INCREMENTAL", "0");
    for workspace in [".", "bench"] {
        let _inside = shell.push_dir(workspace);
        cmd!(shell, "cargo fmt --all --check").run()?;
        cmd!(
            shell,
            "cargo clippy --workspace --all-targets --all-features -- -D warnings"
        )
        .run()?;
    }
    storm::install()?;
    lint_scripts(shell)?;
    cmd!(shell, "cargo doc --workspace --no-deps")
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()?;
    cmd!(shell, "cargo test --workspace --no-fail-fast").run()?;
    cmd!(
        shell,
        "cargo test --workspace --tests building_ -- --ignored"
    )
    .run()?;
    test_pages(shell)?;
    test_on_real_data(shell)?;
    // Both mostly wait, and on servers of their own.
    std::thread::scope(|scope| {
        let beside = shell.clone();
        let faults = scope.spawn(move || test_each_fault(&beside));
        test_on_servers(shell).and(faults.join().expect("it only runs a command"))
    })?;
    test_clusters(shell)?;
    cmd!(
        shell,
        "cargo test --manifest-path bench/Cargo.toml --package workloads"
    )
    .run()?;
    bench::build_jvm_peers(shell)
}

fn lint_scripts(shell: &Shell) -> Result<()> {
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
    let _inside = shell.push_dir(BROWSER_TESTS);
    cmd!(shell, "npm ci --no-audit --no-fund").run()?;
    Ok(cmd!(shell, "npm run lint").run()?)
}

/// `cargo test` has built the program that they are served by.
fn test_pages(shell: &Shell) -> Result<()> {
    let scenes = shell.current_dir().join("target/debug/examples/scenes");
    let screenshots = shell.create_dir("target/screenshots")?;
    let _inside = shell.push_dir(BROWSER_TESTS);
    let tests = cmd!(shell, "npm test").env("CONSOLE_SCENES", scenes);
    Ok(tests.env("CONSOLE_SCREENSHOTS", screenshots).run()?)
}

/// One at a time, as some of them kill their server.
fn test_on_servers(shell: &Shell) -> Result<()> {
    let tests = cmd!(
        shell,
        "cargo test --workspace --no-fail-fast --tests server_ -- --ignored --test-threads=1"
    );
    services::with(rainband_services::ALL, || Ok(tests.run()?))
}

/// Its output is shown only if it fails.
fn test_each_fault(shell: &Shell) -> Result<()> {
    let test = cmd!(
        shell,
        "cargo test --workspace --test proof -- --ignored {EACH_FAULT}"
    );
    let output = test.ignore_status().output()?;
    let said = [output.stdout, output.stderr].concat();
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&said)
    );
    Ok(())
}

/// Each starts servers of its own, and some measure load, so they have the machine to themselves.
fn test_clusters(shell: &Shell) -> Result<()> {
    let tests = cmd!(
        shell,
        "cargo test --workspace --no-fail-fast --tests -- --ignored --test-threads=1 cluster_ deploy_ --skip {EACH_FAULT}"
    );
    Ok(tests.run()?)
}

fn test_on_real_data(shell: &Shell) -> Result<()> {
    match shell.current_dir().join(DATA_DIRECTORY).canonicalize() {
        Ok(data) => cmd!(shell, "cargo test --workspace --tests real_ -- --ignored")
            .env("RAINBAND_DATA", data)
            .run()?,
        Err(error) => eprintln!("Skipping the tests on real data: {DATA_DIRECTORY}: {error}"),
    }
    Ok(())
}
