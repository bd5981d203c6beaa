//! A child process that never outlives the test that started it.

use std::ffi::OsStr;
use std::fs::File;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

const PATIENCE: Duration = Duration::from_secs(120);

/// Dropping it ends it as a crash would.
pub struct Process {
    child: Child,
    /// The kernel ends the child with the thread that started it, and that thread waits on this.
    _parent: mpsc::Sender<()>,
}

impl Process {
    /// A command to give to [`Process::start`].
    pub fn command(program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("setpriv");
        command.args(["--pdeathsig", "KILL"]).arg(program);
        command
    }

    /// Appends what it prints to `log`.
    pub fn start(mut command: Command, log: &Path) -> Result<Self> {
        let log = File::options().create(true).append(true).open(log)?;
        (command.stdin(Stdio::null()).stdout(log.try_clone()?)).stderr(log);
        let (started, child) = mpsc::channel();
        let (parent, dropped) = mpsc::channel();
        std::thread::spawn(move || {
            let child = (command.spawn()).with_context(|| format!("cannot run {command:?}"));
            if started.send(child).is_ok() {
                _ = dropped.recv();
            }
        });
        Ok(Self {
            child: child.recv()??,
            _parent: parent,
        })
    }

    /// Also waits for its first line of JSON, and returns that. The log must be new.
    pub fn start_until_ready(command: Command, log: &Path) -> Result<(Self, String)> {
        let (mut process, mut ready) = (Self::start(command, log)?, None);
        wait_until(log, || {
            let (has_ended, said) = (process.has_ended(), std::fs::read_to_string(log)?);
            let is_json = |line: &&str| line.starts_with('{') && line.ends_with("}\n");
            ready = said.split_inclusive('\n').find(is_json).map(String::from);
            ensure!(!has_ended, "it has ended: {said}");
            Ok(ready.is_some())
        })?;
        Ok((process, ready.unwrap_or_default()))
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Waits for a server, whose log or logs are at `logs`.
pub(crate) fn wait_until(logs: &Path, mut is_so: impl FnMut() -> Result<bool>) -> Result<()> {
    let see = || format!("see {}", logs.display());
    let began = Instant::now();
    while !is_so().with_context(see)? {
        ensure!(began.elapsed() < PATIENCE, "it took too long: {}", see());
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}
