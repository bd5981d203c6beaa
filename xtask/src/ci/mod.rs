//! Everything that must pass before a change goes in. What mostly waits, for downloads or for
//! servers, runs beside what builds.

mod built;
mod lints;

use anyhow::Result;
use rainband_services::storm;
use xshell::{Shell, cmd};

use self::built::Built;
use crate::{fleet, services};

/// Real logs and traces, which are kept outside the repository.
const DATA_DIRECTORY: &str = "../shared/data";

const CONSOLE_PAGES: &str = "crates/console/tests/browser";

const EACH_FAULT: &str = "cluster_comes_through_each_fault";

const FLEET_IN_PARTS: &str = "scale::";

pub fn run(shell: &Shell) -> Result<()> {
    let _shared = shell.push_env("CARGO_TARGET_DIR", shell.current_dir().join("target"));
    // Nothing is built twice here, so to keep what a second build could use only costs time.
    let _whole = shell.push_env("CARGO_INCREMENTAL", "0");
    let tests = beside(shell, build_tests, || {
        prepare_scripts(shell)?;
        services::with(rainband_services::ALL, || {
            // This only waits for the other.
            let tests = Built::tests(shell)?;
            let checks = |shell: &Shell| check_in_spare_time(shell, &tests);
            beside(shell, checks, || {
                test_without_servers(shell)?;
                test_on_real_data(shell, &tests)?;
                test_on_servers_and_in_browsers(shell, &tests)
            })?;
            Ok(tests)
        })
    })?;
    // Each starts servers of its own, and some measure load, so they have the machine to themselves.
    tests.run(shell, &["cluster_", "deploy_", "--skip", EACH_FAULT])
}

/// Runs `job` on another thread while `main` runs.
fn beside<R>(
    shell: &Shell,
    job: impl FnOnce(&Shell) -> Result<()> + Send,
    main: impl FnOnce() -> Result<R>,
) -> Result<R> {
    let own = shell.clone();
    std::thread::scope(|scope| {
        let job = scope.spawn(move || job(&own));
        let (result, other) = (main(), job.join().expect("it only runs commands"));
        result.and_then(|value| other.map(|()| value))
    })
}

fn build_tests(shell: &Shell) -> Result<()> {
    Ok(cmd!(shell, "cargo test --workspace --no-run").run()?)
}

fn prepare_scripts(shell: &Shell) -> Result<()> {
    storm::install()?;
    lints::scripts(shell)?;
    fleet::build_pages(shell)
}

fn check_in_spare_time(shell: &Shell, tests: &Built) -> Result<()> {
    // On Linux this holds for one thread, and the processes that it starts.
    rustix::process::nice(19)?;
    // It starts with rustfmt, by when the README's command has had its turn at Cargo's lock.
    lints::rust(shell)?;
    tests.run(shell, &["building_"])?;
    lints::other_builds(shell)
}

/// The README's command. Many of its tests mostly wait, so two run on each core.
fn test_without_servers(shell: &Shell) -> Result<()> {
    let threads = 2 * std::thread::available_parallelism()?.get();
    let tests = cmd!(shell, "cargo test --workspace --no-fail-fast");
    Ok(tests.env("RUST_TEST_THREADS", threads.to_string()).run()?)
}

fn test_on_real_data(shell: &Shell, tests: &Built) -> Result<()> {
    match shell.current_dir().join(DATA_DIRECTORY).canonicalize() {
        Ok(data) => {
            let _data = shell.push_env("RAINBAND_DATA", data);
            tests.run(shell, &["real_"])?;
        }
        Err(error) => eprintln!("Skipping the tests on real data: {DATA_DIRECTORY}: {error}"),
    }
    Ok(())
}

/// `cargo test` has built the program that they are served by.
fn test_console_pages(shell: &Shell) -> Result<()> {
    let scenes = shell.current_dir().join("target/debug/examples/scenes");
    let screenshots = shell.create_dir("target/screenshots")?;
    let _inside = shell.push_dir(CONSOLE_PAGES);
    let tests = cmd!(shell, "npm test").env("CONSOLE_SCENES", scenes);
    Ok(tests.env("CONSOLE_SCREENSHOTS", screenshots).run()?)
}

/// `cargo test` has built the program, from whose OpenAPI document the pages get their types.
fn test_fleet_pages(shell: &Shell) -> Result<()> {
    let _program = shell.push_env("FLEET", shell.current_dir().join("target/debug/fleet"));
    let screenshots = shell.create_dir("target/screenshots/fleet")?;
    let _inside = shell.push_dir(fleet::PAGES);
    cmd!(shell, "npm run lint").run()?;
    Ok(cmd!(shell, "npm test")
        .env("FLEET_SCREENSHOTS", screenshots)
        .run()?)
}

/// Some tests kill their server, so only those that share none run side by side.
fn test_on_servers_and_in_browsers(shell: &Shell, tests: &Built) -> Result<()> {
    let on_servers = ["server_", "--skip", FLEET_IN_PARTS];
    let (connectors, others) = tests.part(&["kafka", "redis", "sql"]);
    let (mongodb, others) = others.part(&["mongodb"]);
    let (shell_components, others) = others.part(&["shell"]);
    let on_their_own = |shell: &Shell| {
        tests.run(shell, &[EACH_FAULT])?;
        shell_components.run(shell, &on_servers)
    };
    beside(shell, on_their_own, || others.run(shell, &on_servers))?;
    // Kafka's mostly wait for its time-outs.
    let waiting = |shell: &Shell| connectors.run(shell, &on_servers);
    beside(shell, waiting, || {
        test_console_pages(shell)?;
        test_fleet_pages(shell)?;
        mongodb.run(shell, &on_servers)
    })?;
    tests.run(shell, &[FLEET_IN_PARTS, "--skip", "long_scale_"])
}
