//! The processor time of running processes, from `/proc`.

use std::fs;

use anyhow::{Context, Result};

use crate::Service;

/// The kernel shows these on all common machines, whatever its own clock.
const TICKS_IN_A_SECOND: f64 = 100.0;

/// So far, with that of its children that have ended.
pub fn cpu_seconds(process: u32) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
    let (_name, fields) = stat.rsplit_once(") ").context("a process has no name")?;
    let ticks = fields.split(' ').skip(11).take(4).map(str::parse::<f64>);
    Ok(ticks.sum::<Result<f64, _>>()? / TICKS_IN_A_SECOND)
}

impl Service {
    /// Of all its processes: those that run in its directory, or are given a path in it.
    pub fn cpu_seconds(&self) -> Result<f64> {
        let directory = self.directory();
        let inside = format!("{}/", directory.display());
        let is_its = |id: &u32| {
            fs::read_link(format!("/proc/{id}/cwd")).is_ok_and(|it| it.starts_with(&directory))
                || fs::read_to_string(format!("/proc/{id}/cmdline"))
                    .is_ok_and(|it| it.contains(&inside))
        };
        let names = fs::read_dir("/proc")?.flatten().map(|it| it.file_name());
        let ids = names.filter_map(|name| name.to_str()?.parse().ok());
        Ok(ids.filter(is_its).flat_map(cpu_seconds).sum())
    }
}
