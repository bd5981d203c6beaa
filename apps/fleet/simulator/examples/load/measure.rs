//! One case, from an empty directory to the count of what was recorded.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use fleet_protocols::Millis;
use fleet_simulator::Summary;
use rustix::process::Signal;

use crate::cases::{Case, Upset};
use crate::outcome::Outcome;
use crate::process::{Process, free_addresses};
use crate::records::{Database, Probes, now};

const COMPANIES: &str = "600";
const LOOK_EVERY: Duration = Duration::from_millis(5);
/// For questions that read a whole table.
const ASK_EVERY: Millis = 100;
/// The service has caught up when it has seemed so for this long.
const QUIET: Millis = 2000;
/// For the devices to get their answers, and again for the service to catch up.
const PATIENCE: Millis = 120_000;

/// The service, and the reader beside it.
struct Watch<'a> {
    service: Process,
    records: Database,
    probes: Option<Probes>,
    interrupted: &'a AtomicBool,
}

pub fn run(fleet: &Path, case: &Case, seconds: u32, interrupted: &AtomicBool) -> Result<Outcome> {
    let directory = tempfile::Builder::new().prefix("fleet-load-").tempdir()?;
    let (data, addresses) = (directory.path(), free_addresses()?);
    let length = Millis::from(seconds) * 1000;
    let upload_every = case.load.upload_every.as_millis() as Millis;
    ensure!(
        length >= upload_every,
        "{} needs {upload_every} ms at least",
        case.name
    );

    let mut watch = Watch {
        service: Process::serve(fleet, data, &addresses)?,
        records: Database::open(&data.join("records.db"))?,
        probes: None,
        interrupted,
    };
    let mut simulator = Process::start(simulate(fleet, data, case, length).args(&addresses))?;
    watch.choose_probes(data, case, &mut simulator)?;

    let mut lives = Vec::new();
    while simulator.ended()?.is_none() {
        watch.look()?;
        if case.upset == Upset::Kill
            && lives.is_empty()
            && let Some(first) = watch.probes.as_ref().and_then(Probes::first_seen)
            && now() >= first + length / 2
        {
            lives.push(watch.service.end(Signal::KILL)?);
            watch.service = Process::serve(fleet, data, &addresses)?;
        }
    }
    ensure!(
        case.upset != Upset::Kill || !lives.is_empty(),
        "the run ended before the kill"
    );
    let summary: Summary =
        serde_json::from_str(&simulator.output()?).context("the simulator gave no summary")?;
    let run = summary.start_ms..summary.start_ms + length;
    let caught_up = watch.catch_up(case.load.vehicles, run.end - upload_every)?;

    let last_life = watch.service.end(Signal::TERM)?;
    ensure!(
        last_life.status.success(),
        "the service ended with {}",
        last_life.status
    );
    lives.push(last_life);
    let usages = || lives.iter().map(|life| life.rusage);
    Ok(Outcome {
        caught_up_ms: caught_up.map(|time| time - run.end),
        latencies_ms: watch
            .probes
            .and_then(|probes| probes.latencies(run, upload_every)),
        peak_mib: usages().map(|used| used.maxrss >> 20).max().unwrap_or(0),
        cpu: usages().map(|used| used.utime + used.stime).sum(),
        violations: watch.records.number("SELECT count(*) FROM violations")?,
        recorded_fixes: watch.records.number("SELECT sum(fixes) FROM work_sheets")?,
        summary,
    })
}

fn simulate(fleet: &Path, data: &Path, case: &Case, length: Millis) -> Command {
    let mut command = Command::new(fleet);
    command
        .args(["simulate", "--json", "--companies", COMPANIES, "--data"])
        .arg(data);
    command.args(case.load.options.split(' ')).args([
        format!("--vehicles={}", case.load.vehicles),
        format!("--upload-every={}ms", case.load.upload_every.as_millis()),
        format!("--for={length}ms"),
        format!("--patience={PATIENCE}ms"),
    ]);
    if let Upset::Devices(options) = case.upset {
        command.args(options.split(' '));
    }
    command
}

impl Watch<'_> {
    /// As soon as all vehicles are registered, which is before the first upload.
    fn choose_probes(&mut self, data: &Path, case: &Case, simulator: &mut Process) -> Result<()> {
        let master = Database::open(&data.join("master.db"))?;
        while master.number("SELECT count(*) FROM vehicles")? < case.load.vehicles.into() {
            ensure!(
                simulator.ended()?.is_none(),
                "the simulator has not registered its vehicles"
            );
            self.look_for(ASK_EVERY)?;
        }
        self.probes = Some(Probes::choose(&master)?);
        Ok(())
    }

    /// Since when every vehicle's last upload has been live and no late fix has waited.
    fn catch_up(&mut self, vehicles: u32, last_round: Millis) -> Result<Option<Millis>> {
        let up_to_date = format!("SELECT count(*) FROM live WHERE time >= {last_round}");
        let (deadline, mut since) = (now() + PATIENCE, None);
        while now() < deadline {
            let seems_so = self
                .records
                .number("SELECT EXISTS (SELECT 1 FROM pending)")?
                == 0
                && (since.is_some() || self.records.number(&up_to_date)? == u64::from(vehicles));
            since = seems_so.then(|| since.unwrap_or_else(now));
            if since.is_some_and(|since| now() - since >= QUIET) {
                return Ok(since);
            }
            self.look_for(ASK_EVERY)?;
        }
        Ok(None)
    }

    fn look_for(&mut self, time: Millis) -> Result<()> {
        let until = now() + time;
        while now() < until {
            self.look()?;
        }
        Ok(())
    }

    fn look(&mut self) -> Result<()> {
        std::thread::sleep(LOOK_EVERY);
        ensure!(!self.interrupted.load(Ordering::Relaxed), "interrupted");
        if let Some(ended) = self.service.ended()? {
            bail!("the service ended under load with {}", ended.status);
        }
        self.probes
            .as_mut()
            .map_or(Ok(()), |probes| probes.look(&self.records))
    }
}
