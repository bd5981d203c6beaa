//! Either engine serves a function, and the same client calls it.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use super::job::{Engine, Job};
use super::program::Program;
use super::samples::Sample;
use super::{WORK_DIRECTORY, pystorm};

pub const CLIENT: Program = Program::Rust {
    package: "rainband-bench",
    system_allocator: false,
};
/// In seconds. Storm's calls get no faster after this.
const STORM_WARM_UP: u32 = 20;
const WARM_UP: u32 = 1;

pub fn measure(shell: &Shell, job: Job, seconds: u32) -> Result<Sample> {
    let (scratch, log) = (shell.create_temp_dir()?, format!("{WORK_DIRECTORY}/stderr"));
    let mut server = Command::from(Program::command(job, shell, scratch.path()))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(File::create(shell.current_dir().join(&log))?)
        .spawn()?;
    let mut ready = String::new();
    BufReader::new(server.stdout.take().expect("it is piped")).read_line(&mut ready)?;
    let address = ready
        .trim()
        .strip_prefix("ready ")
        .with_context(|| format!("it did not start: see {log}"))?;

    let (client, function) = (CLIENT.path(shell), job.arguments.rsplit(' ').next());
    let warm_up = if job.engine == Engine::Storm {
        STORM_WARM_UP
    } else {
        WARM_UP
    };
    let [warm_up, seconds] = [warm_up, seconds].map(|time| time.to_string());
    let report = cmd!(
        shell,
        "{client} call {function...} {address} --warm-up {warm_up} --seconds {seconds}"
    )
    .read();
    let peak_mib = pystorm::peak_mib(server.id());
    // This closes its input, which ends it.
    server.wait()?;
    Ok(Sample {
        peak_mib: peak_mib?,
        ..serde_json::from_str(&report?)?
    })
}
