//! Everything that must pass before a change goes in.

use anyhow::{Result, ensure};
use rainband_services::storm;
use xshell::{Shell, cmd};

use crate::{bench, fleet, services};

/// Real logs and traces, which are kept outside the repository.
const DATA_DIRECTORY: &str = "../shared/data";

const BROWSER_TESTS: &str = "crates/console/tests/browser";

const EACH_FAULT: &str = "cluster_comes_through_each_fault";

const FLEET_IN_PARTS: &str = "scale::";

pub fn run(shell: &Shell) -> Result<()> {
    let _shared = shell.push_env("CARGO_TARGET_DIR", shell.current_dir().join("target"));
    // Nothing is built twice here, so to keep what a second build could use only costs time.
    let _whole = shell.push_env("CARGO_INCREMENTAL", "0");
    // What mostly waits, for downloads or for servers, runs beside what builds.
    beside(shell, build_tests, || {
        prepare_scripts(shell)?;
        services::with(rainband_services::ALL, || {
            // This only waits for the other.
            build_tests(shell)?;
            beside(shell, lint_in_spare_time, || test_without_servers(shell))?;
            beside(shell, test_each_fault, || {
                beside(shell, build_the_rest, || test_on_servers(shell))
            })
        })
    })?;
    test_clusters(shell)
}

/// Runs `job` on another thread while `main` runs.
fn beside(
    shell: &Shell,
    job: fn(&Shell) -> Result<()>,
    main: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let own = shell.clone();
    std::thread::scope(|scope| {
        let job = scope.spawn(move || job(&own));
        main().and(job.join().expect("it only runs commands"))
    })
}

fn lint_rust(shell: &Shell) -> Result<()> {
    cmd!(shell, "cargo fmt --all --check").run()?;
    let clippy = cmd!(
        shell,
        "cargo clippy --workspace --all-targets --all-features -- -D warnings"
    );
    Ok(clippy.run()?)
}

/// On Linux this holds for one thread, and the processes that it starts.
fn give_way() -> Result<()> {
    rustix::process::nice(19)?;
    Ok(())
}

fn lint_in_spare_time(shell: &Shell) -> Result<()> {
    give_way()?;
    lint_rust(shell)
}

fn prepare_scripts(shell: &Shell) -> Result<()> {
    storm::install()?;
    lint_scripts(shell)?;
    fleet::build_pages(shell)
}

fn build_tests(shell: &Shell) -> Result<()> {
    Ok(cmd!(shell, "cargo test --workspace --no-run").run()?)
}

fn test_without_servers(shell: &Shell) -> Result<()> {
    cmd!(shell, "cargo test --workspace --no-fail-fast").run()?;
    // These need no Cargo, whose lock Clippy may still have.
    test_pages(shell)?;
    test_fleet_pages(shell)?;
    cmd!(
        shell,
        "cargo test --workspace --tests building_ -- --ignored"
    )
    .run()?;
    test_on_real_data(shell)
}

/// The benchmarks and the reference, in the time that the tests beside it leave.
fn build_the_rest(shell: &Shell) -> Result<()> {
    give_way()?;
    // First, so that the tests have started before a build takes the directory's lock.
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
    lint_rust(shell)?;
    Ok(cmd!(shell, "cargo test --package workloads").run()?)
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

/// One at a time, as some of them kill their server.
fn test_on_servers(shell: &Shell) -> Result<()> {
    let run = |filter: &str, skipped: &str| {
        cmd!(shell, "cargo test --workspace --no-fail-fast --tests -- --ignored --test-threads=1 {filter} --skip {skipped}").run()
    };
    run("server_", FLEET_IN_PARTS)?;
    // These need the cores, which the test of each fault has had until about now.
    Ok(run(FLEET_IN_PARTS, "long_scale_")?)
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
