//! The command, with the settings of one installation.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use fleet::home::Home;
use rainband_rig::wait_until;
use rainband_services::Process;
use tempfile::{NamedTempFile, TempDir};

use crate::rig::Value;

pub const ANY_PORTS: &str = "--teltonika 127.0.0.1:0 --jt808 127.0.0.1:0 --osmand 127.0.0.1:0";

pub struct Site {
    pub home: Home,
    /// Its processes run here.
    pub directory: TempDir,
}

/// Dropping it is `kill -9`.
pub struct Part {
    pub process: Process,
    /// The line that it has printed.
    pub ready: Value,
    log: PathBuf,
}

impl Site {
    pub fn embedded() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let home = Home::embedded(&directory.path().join("data"));
        Self { home, directory }
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    pub fn command(&self, line: &str) -> Command {
        let (mut command, home) = (Process::command(env!("CARGO_BIN_EXE_fleet")), &self.home);
        command.args(line.split(' ')).current_dir(self.path());
        command
            .env("FLEET_DATA", &home.data)
            .env("RUST_LOG", "info");
        for (variable, value) in [
            ("FLEET_DATABASE", &home.database),
            ("FLEET_RAW_LOG", &home.raw_log),
            ("FLEET_ZOOKEEPER", &home.zookeeper),
        ] {
            match value {
                Some(value) => command.env(variable, value),
                None => command.env_remove(variable),
            };
        }
        match &home.credentials {
            Some(directory) => command.env("RAINBAND_CREDENTIALS", directory),
            None => command.env_remove("RAINBAND_CREDENTIALS"),
        };
        command
    }

    pub fn with_credentials(mut self) -> Self {
        self.run("cluster credentials credentials");
        self.home.credentials = Some(self.path().join("credentials"));
        self
    }

    /// Its output, or else its errors.
    pub fn attempt(&self, line: &str) -> Result<String, String> {
        let output = self.command(line).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        match output.status.success() {
            true => Ok(text(output.stdout)),
            false => Err(text(output.stderr)),
        }
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        match self.attempt(line) {
            Ok(output) => output,
            Err(errors) => panic!("{line}: {errors}"),
        }
    }

    #[track_caller]
    pub fn refuses(&self, line: &str, cause: &str) {
        let errors = self.attempt(line).expect_err(line);
        assert!(errors.contains(cause), "{line}: {errors}");
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    pub fn start(&self, line: &str) -> Part {
        let (_, log) = NamedTempFile::new_in(self.path()).unwrap().keep().unwrap();
        let (process, ready) = Process::start_until_ready(self.command(line), &log).unwrap();
        let ready = serde_json::from_str(&ready).unwrap();
        Part {
            process,
            ready,
            log,
        }
    }

    pub fn serve(&self) -> Part {
        self.start(&format!("serve --console off {ANY_PORTS}"))
    }
}

impl Part {
    pub fn said(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into()
    }

    pub fn address(&self, protocol: &str) -> SocketAddr {
        self.ready[protocol].as_str().unwrap().parse().unwrap()
    }

    pub fn is_runner(&self) -> bool {
        let said = self.said();
        let last = said.lines().rfind(|it| it.contains("sends the alerts"));
        last.is_some_and(|it| !it.contains("no longer"))
    }

    pub fn stop(mut self) {
        signal(self.process.id(), rustix::process::Signal::TERM);
        wait_until(|| self.process.has_ended());
        assert!(!self.said().contains("error: "), "it has failed");
    }
}

pub fn signal(process: u32, signal: rustix::process::Signal) {
    let process = rustix::process::Pid::from_raw(process as i32).unwrap();
    rustix::process::kill_process(process, signal).unwrap();
}

impl Drop for Part {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("A process has said:\n{}", self.said());
        }
    }
}
