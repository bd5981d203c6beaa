//! Fleet with its pages: the release build, and a simulated company to look at.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde_json::Value;
use signal_hook::consts::{SIGINT, SIGTERM};
use xshell::{Shell, cmd};

pub const PAGES: &str = "apps/fleet/web";

/// As the simulator names it.
const COMPANY: &str = "company-1";
const GROUPS: [&str; 3] = ["North depot", "South depot", "Harbour"];
const ZONES: [(&str, &[&str]); 4] = [
    ("Roadworks", &["--radius=400", "--danger"]),
    ("School", &["--radius=600", "--speed-limit=30"]),
    ("Warehouse", &["--radius=1200"]),
    ("Flooded underpass", &["--radius=300", "--danger"]),
];
const PROTOCOLS: [&str; 3] = ["teltonika", "jt808", "osmand"];

#[derive(clap::Args)]
pub struct Options {
    /// Only build the release binary, and print its path
    #[arg(long)]
    build: bool,
    /// Where to serve the pages
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    http: String,
    /// How many vehicles the company has
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u32).range(4..=1000))]
    vehicles: u32,
    /// More options of `fleet serve`, such as --tiles
    #[arg(last = true)]
    serve: Vec<String>,
}

pub fn build_pages(shell: &Shell) -> Result<()> {
    let _inside = shell.push_dir(PAGES);
    // New files, even with the same content, would have Cargo build the program again.
    let newer = cmd!(
        shell,
        "find . -mindepth 1 -name node_modules -prune -o -name dist -prune -o -newer dist/index.html -print"
    );
    if shell.path_exists("node_modules")
        && newer
            .quiet()
            .ignore_stderr()
            .read()
            .is_ok_and(|it| it.is_empty())
    {
        return Ok(());
    }
    cmd!(shell, "npm ci --no-audit --no-fund")
        .run()
        .context("fleet's pages need Node.js 26")?;
    Ok(cmd!(shell, "npm run build").run()?)
}

pub fn release_directory(shell: &Shell) -> PathBuf {
    let target = shell.var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    shell.current_dir().join(target).join("release")
}

/// Returns the program's path.
fn build(shell: &Shell, is_whole: bool) -> Result<PathBuf> {
    build_pages(shell)?;
    // One process needs no driver of a server, and those take as long to build as all the rest.
    let less = (!is_whole).then_some("--no-default-features");
    cmd!(
        shell,
        "cargo build --release --locked --package fleet {less...}"
    )
    .run()?;
    Ok(release_directory(shell).join("fleet"))
}

pub fn run(shell: &Shell, options: &Options) -> Result<()> {
    let program = build(shell, options.build)?;
    if options.build {
        println!("{}", program.display());
        return Ok(());
    }
    let data = shell.create_temp_dir()?;
    let demo = Demo {
        shell,
        program: &program,
        data: data.path(),
        must_stop: Arc::default(),
    };
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, demo.must_stop.clone())?;
    }
    let ended = demo.run(options);
    if demo.must_stop.load(Relaxed) {
        Ok(())
    } else {
        ended
    }
}

/// Ends with whoever has started it.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

struct Demo<'a> {
    shell: &'a Shell,
    program: &'a Path,
    data: &'a Path,
    must_stop: Arc<AtomicBool>,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Demo<'_> {
    fn command(&self, line: &str) -> xshell::Cmd<'_> {
        self.shell
            .cmd(self.program)
            .args(line.split(' '))
            .env("FLEET_DATA", self.data)
            .quiet()
    }

    fn json(&self, line: &str) -> Result<Value> {
        Ok(serde_json::from_str(
            &self.command(line).arg("--json").read()?,
        )?)
    }

    fn run(&self, options: &Options) -> Result<()> {
        self.add_company(options.vehicles)?;
        let login = self.json(&format!(
            "user add admin@example.com --name Admin --role admin --company {COMPANY}"
        ))?;
        let sockets = PROTOCOLS.map(|it| format!("--{it}=127.0.0.1:0"));
        let serve = self
            .command("serve --console off --http")
            .arg(&options.http)
            .args(sockets)
            .args(&options.serve);
        let mut service = Process(Command::from(serve).stdout(Stdio::piped()).spawn()?);
        let ready = BufReader::new(service.0.stdout.take().context("it is piped")?)
            .lines()
            .next();
        let ready: Value = serde_json::from_str(&ready.context("the service has not started")??)?;

        eprintln!("Driving a week…");
        let sockets = PROTOCOLS.map(|it| format!("--{it}={}", text(&ready[it])));
        let simulate = self.command("simulate --history 7d --protocol teltonika-8e --vehicles");
        let mut processes = [
            service,
            Process(
                Command::from(simulate.arg(options.vehicles.to_string()).args(sockets)).spawn()?,
            ),
        ];
        self.wait(&mut processes, || self.add_zones())?;

        println!("\n  Address   {}", text(&ready["http"]));
        println!(
            "  Log-in    {}\n  Password  {}",
            text(&login["email"]),
            text(&login["password"])
        );
        println!("\nCtrl-C ends it, and removes its data.");
        self.wait(&mut processes, || Ok(false))
    }

    fn wait(&self, processes: &mut [Process], is_done: impl Fn() -> Result<bool>) -> Result<()> {
        while !is_done()? {
            std::thread::sleep(Duration::from_millis(250));
            ensure!(!self.must_stop.load(Relaxed), "it was told to stop");
            for Process(child) in &mut *processes {
                ensure!(
                    child.try_wait()?.is_none(),
                    "the service or the simulator has ended"
                );
            }
        }
        Ok(())
    }

    fn add_company(&self, vehicles: u32) -> Result<()> {
        // The simulated drivers set off whenever this starts, and a working day is to hold all of a shift.
        let zone = TimeZone::system();
        let hour = zone.to_datetime(Timestamp::now()).hour();
        let day_start = if hour < 13 { 0 } else { hour - 2 };
        let zone = zone.iana_name().unwrap_or("UTC");
        let set =
            format!("company set {COMPANY} --driving-rules japan --time-zone {zone} --day-start");
        self.command(&set).arg(format!("{day_start:02}:00")).run()?;
        for (number, group) in (1..=vehicles).zip(GROUPS.iter().cycle()) {
            self.command(&format!(
                "vehicle set vehicle-{number} --company {COMPANY} --group"
            ))
            .arg(group)
            .run()?;
        }
        Ok(())
    }

    /// Puts them where vehicles are, once all have reached the present. Returns whether they have.
    fn add_zones(&self) -> Result<bool> {
        let status = self.json(&format!("status --company {COMPANY}"))?;
        let (vehicles, recently) = (
            status.as_array().context("it is a list")?,
            Timestamp::now() - SignedDuration::from_secs(30),
        );
        if !vehicles.iter().all(|it| {
            text(&it["time"])
                .parse()
                .is_ok_and(|time: Timestamp| time > recently)
        }) {
            return Ok(false);
        }
        for ((name, options), at) in ZONES.iter().zip(vehicles) {
            let set = format!(
                "zone set --company {COMPANY} --from always --circle={},{}",
                at["lat"], at["lon"]
            );
            self.command(&set).arg(name).args(*options).run()?;
        }
        Ok(true)
    }
}
