//! The commands that move fixes: `serve`, `simulate`, `import` and `decode`.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Args;
use fleet_notices::{MailOptions, WebhookOptions};
use fleet_protocols::{Protocol, Settings};
use rainband::ConsoleOptions;
use serde::Serialize;
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::devices::SettingOptions;
use super::print;
use super::scope::{InCompany, Scope};
use crate::alerts::{Alerts, Couriers};
use crate::gateway::Addresses;
use crate::master::{Class, Company, Device, Driver, DrivingRules, NOBODY, Store, Vehicle};
use crate::raw_log::Retention;
use crate::service::{Backfill, Service};
use crate::time::ALWAYS;
use crate::web::{Entrances, Web, WebOptions};

/// A process that has just been killed may hold the directory for a moment.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
/// What is not worked in so long after a stop waits for the next start.
const DRAIN_PATIENCE: Duration = Duration::from_secs(10);
const POLL_EVERY: Duration = Duration::from_millis(50);
/// A service has seen a change to the master data after this long.
const SEEN_AFTER: Duration = Duration::from_millis(400);

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    addresses: Addresses,
    #[command(flatten)]
    retention: Retention,
    #[command(flatten)]
    console: ConsoleOptions,
    #[command(flatten)]
    web: WebOptions,
    #[command(flatten)]
    mail: MailOptions,
    #[command(flatten)]
    webhooks: WebhookOptions,
}

/// The line that `serve` prints when it is ready.
#[derive(Serialize)]
struct Ready {
    #[serde(flatten)]
    gateway: Addresses,
    #[serde(flatten)]
    web: Option<Entrances>,
}

impl Serve {
    pub fn run(self, scope: &Scope) -> Result<()> {
        rainband::log_to_stderr();
        let started = Instant::now();
        let service = loop {
            if let Some(service) = Service::open(&scope.data, self.retention)? {
                break service;
            }
            let data = scope.data.display();
            ensure!(
                started.elapsed() < LOCK_PATIENCE,
                "another `fleet serve`, or an import, is using {data}"
            );
            std::thread::sleep(POLL_EVERY);
        };
        let (console, listener) = (self.console.open()?, self.web.listen()?);
        let couriers = Couriers {
            webhooks: self.webhooks.open(),
            mailer: self.mail.open()?,
        };
        let must_stop = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            // The second one ends the process, which loses nothing either.
            flag::register_conditional_default(signal, must_stop.clone())?;
            flag::register(signal, must_stop.clone())?;
        }
        let running = service.topology().start()?;
        let _console = console.serve(&running);
        let _chores = service.start_chores()?;
        let _alerts = Alerts::start(&scope.data, couriers.clone(), self.web.public_url())?;
        let (gateway, run) = (service.listen(self.addresses)?, running.control());
        let web = listener
            .map(|it| {
                Web::start(
                    it,
                    &scope.data,
                    &service.master,
                    gateway.addresses,
                    couriers.clone(),
                )
            })
            .transpose()?;
        let ready = Ready {
            gateway: gateway.addresses,
            web: web.as_ref().map(|it| it.entrances.clone()),
        };
        writeln!(std::io::stdout(), "{}", json!(ready))?;
        if let Some(link) = ready.web.and_then(|it| it.setup) {
            log::info!("there is no user yet; open {link} within a day");
        }
        while !must_stop.load(Relaxed) && !run.is_finished() {
            std::thread::sleep(POLL_EVERY);
        }
        drop((gateway, web));
        let stopped = Instant::now();
        while !run.is_finished()
            && stopped.elapsed() < DRAIN_PATIENCE
            && !service.has_caught_up()?
        {
            std::thread::sleep(POLL_EVERY);
        }
        run.stop();
        running.wait()?;
        Ok(())
    }
}

pub fn simulate(options: &fleet_simulator::Options, scope: &Scope) -> Result<()> {
    rainband::log_to_stderr();
    options.check()?;
    let roster = fleet_simulator::roster(options);
    Store::open(&scope.data)?.edit(|store| {
        let mut companies = HashMap::new();
        for member in &roster {
            let company = match companies.get(&member.company) {
                Some(&known) => known,
                None => store.set(NOBODY, &member.company, None, |it: &mut Company| {
                    it.thresholds
                        .driving_rules
                        .get_or_insert(DrivingRules::Japan);
                    Ok(())
                })?,
            };
            companies.insert(&member.company, company);
            let class = store.ensure::<Class>(company, &member.class)?;
            let vehicle = store.set(company, &member.vehicle, None, |it: &mut Vehicle| {
                it.class = class;
                Ok(())
            })?;
            store.set(company, &member.driver, Some(ALWAYS), |it: &mut Driver| {
                it.badges = vec![member.badge.clone()];
                Ok(())
            })?;
            let device = Device::name(member.protocol, &member.identity);
            store.set(NOBODY, &device, None, |it: &mut Device| {
                ensure!(
                    [NOBODY, vehicle].contains(&it.vehicle),
                    "{device} is in another vehicle; use other data"
                );
                it.vehicle = vehicle;
                Ok(())
            })?;
        }
        Ok(())
    })?;
    std::thread::sleep(SEEN_AFTER + Duration::from_micros(15) * roster.len() as u32);
    let summary = fleet_simulator::run(options)?;
    if scope.is_json {
        print::json(&summary)
    } else {
        Ok(writeln!(std::io::stdout(), "{summary}")?)
    }
}

#[derive(Args)]
pub struct ImportFile {
    /// The recording
    file: PathBuf,
    #[command(flatten)]
    company: InCompany,
    /// The vehicle's name. It and the company are made if need be
    #[arg(long, value_name = "NAME")]
    vehicle: String,
    #[command(flatten)]
    options: fleet_tracks::Options,
}

impl ImportFile {
    pub fn run(self, scope: &Scope) -> Result<()> {
        let mut fixes = Vec::new();
        let mut notes = fleet_tracks::read(&self.file, &self.options, |fix| fixes.push(fix))?.notes;
        let mut backfill = Backfill::new(fixes).with_context(|| self.file.display().to_string())?;
        notes.extend(backfill.note.clone());
        notes.iter().for_each(|note| eprintln!("note: {note}"));
        let vehicle = Store::open(&scope.data)?.edit(|store| {
            store.ensure::<Vehicle>(
                store.ensure::<Company>(NOBODY, &self.company.company)?,
                &self.vehicle,
            )
        })?;
        let pruned = backfill.leave_out_pruned(&scope.data, vehicle)?;
        notes.extend(pruned.inspect(|note| eprintln!("note: {note}")));
        backfill.send(&scope.data, vehicle)?;
        match scope.is_json {
            true => print::json(&json!({ "fixes": backfill.count(), "notes": notes })),
            false => Ok(writeln!(
                std::io::stdout(),
                "Imported {} fixes.",
                backfill.count()
            )?),
        }
    }
}

#[derive(Args)]
pub struct Decode {
    protocol: Protocol,
    /// The frame's bytes; spaces and colons between them are ignored
    #[arg(required = true)]
    hex: Vec<String>,
    #[command(flatten)]
    settings: SettingOptions,
}

impl Decode {
    pub fn run(self) -> Result<()> {
        let digits = self
            .hex
            .concat()
            .replace("0x", "")
            .replace(|it: char| it.is_whitespace() || it == ':', "");
        let frames = hex::decode(digits).context("the frame is not in hex")?;
        let mut settings = Settings::default();
        self.settings.apply(&mut settings);
        print::json(&fleet_protocols::describe(
            self.protocol,
            &frames,
            &settings,
        )?)
    }
}
