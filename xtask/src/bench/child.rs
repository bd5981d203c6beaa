//! Runs a program to its end, and keeps what the kernel says of it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;
use xshell::Cmd;

use super::samples::Sample;

/// Its output goes to files in `directory`.
pub fn execute(directory: &Path, command: Cmd) -> Result<Ended> {
    let line = command.to_string();
    let (stdout, stderr) = (directory.join("stdout"), directory.join("stderr"));
    let mut command = Command::from(command);
    command
        .stdin(Stdio::null())
        .stdout(File::create(&stdout)?)
        .stderr(File::create(&stderr)?);

    let started = Instant::now();
    let child = command
        .spawn()
        .with_context(|| format!("cannot run `{line}`"))?;
    let used = child.wait4()?;
    let wall_seconds = started.elapsed().as_secs_f64();
    ensure!(
        used.status.success(),
        "`{line}` ended with {}:\n{}",
        used.status,
        fs::read_to_string(stderr)?
    );
    Ok(Ended {
        stdout,
        wall_seconds,
        cpu_seconds: (used.rusage.utime + used.rusage.stime).as_secs_f64(),
        peak_mib: used.rusage.maxrss as f64 / f64::from(1 << 20),
    })
}

pub struct Ended {
    /// The file that has it.
    pub stdout: PathBuf,
    pub wall_seconds: f64,
    cpu_seconds: f64,
    /// On Linux never less than this process's own peak, which must therefore stay small.
    peak_mib: f64,
}

impl Ended {
    pub fn output(&self) -> Result<String> {
        Ok(fs::read_to_string(&self.stdout)?)
    }

    pub fn added_to(&self, reported: Sample) -> Sample {
        Sample {
            peak_mib: self.peak_mib,
            cores_used: Some(self.cpu_seconds / self.wall_seconds),
            ..reported
        }
    }
}
