//! The commands that make or show fixes: `simulate`, `import` and `decode`.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use fleet_protocols::{Protocol, Settings};
use serde_json::json;

use super::devices::SettingOptions;
use super::print;
use super::scope::{InCompany, Scope};
use crate::master::{
    Class, Company, Device, Driver, DrivingRules, NOBODY, SEEN_AFTER, Store, Vehicle,
};
use crate::service::Backfill;
use crate::time::ALWAYS;

pub fn simulate(options: &fleet_simulator::Options, scope: &Scope) -> Result<()> {
    rainband::log_to_stderr();
    options.check()?;
    let roster = fleet_simulator::roster(options);
    Store::open(&scope.home)?.edit(|store| {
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
            store.require_sink(company)?;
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
        let vehicle = Store::open(&scope.home)?.edit(|store| {
            store.ensure::<Vehicle>(
                store.ensure::<Company>(NOBODY, &self.company.company)?,
                &self.vehicle,
            )
        })?;
        let pruned = backfill.leave_out_pruned(&scope.home, vehicle)?;
        notes.extend(pruned.inspect(|note| eprintln!("note: {note}")));
        backfill.send(&scope.home, vehicle)?;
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
