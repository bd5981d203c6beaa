//! What a user does: commands, and requests over HTTPS.

use std::path::PathBuf;
use std::process::Command;

use rainband::cluster::model::{ClusterView, Outcome, Status, TopologyView};
use serde::de::DeserializeOwned;

use super::PROGRAM;
use crate::wait::wait_for;

/// What a program has printed.
#[derive(Debug)]
pub struct Printed {
    pub code: Option<i32>,
    pub out: String,
    pub errors: String,
}

impl Printed {
    /// `Err` unless it succeeds.
    pub fn by(command: &mut Command) -> Result<Self, Self> {
        let output = command.output().unwrap();
        let printed = Self {
            code: output.status.code(),
            out: String::from_utf8_lossy(&output.stdout).into_owned(),
            errors: String::from_utf8_lossy(&output.stderr).into_owned(),
        };
        if output.status.success() {
            Ok(printed)
        } else {
            Err(printed)
        }
    }

    #[track_caller]
    pub fn json<T: DeserializeOwned>(&self) -> T {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// Speaks to one node.
#[derive(Clone)]
pub struct Client {
    pub address: String,
    pub credentials: PathBuf,
}

impl Client {
    pub fn run(&self, line: &str) -> Result<Printed, Printed> {
        let mut command = Command::new("timeout");
        command
            .arg("150")
            .arg(&*PROGRAM)
            .args(line.split_whitespace());
        command.env("RAINBAND_CLUSTER", &self.address);
        Printed::by(command.env("RAINBAND_CREDENTIALS", &self.credentials))
    }

    /// Runs a command that must succeed at once.
    #[track_caller]
    pub fn order(&self, line: &str) -> Outcome {
        self.run(&with_json(line)).unwrap().json()
    }

    /// Repeats a command for as long as the cluster cannot carry it out.
    #[track_caller]
    pub fn insist(&self, line: &str) -> Outcome {
        wait_for(line, || match self.run(&with_json(line)) {
            Ok(printed) => Ok(printed.json()),
            Err(printed) => {
                assert_eq!(printed.code, Some(1), "{line}: {printed:?}");
                Err(printed.errors)
            }
        })
    }

    pub fn view(&self) -> Result<ClusterView, String> {
        let printed = self.run("list --json").map_err(|printed| printed.errors)?;
        Ok(printed.json())
    }

    /// Waits until a topology is as described.
    #[track_caller]
    pub fn topology_when(
        &self,
        name: &str,
        what: &str,
        is_so: impl Fn(&TopologyView) -> bool,
    ) -> TopologyView {
        wait_for(&format!("`{name}` {what}"), || {
            let found = self
                .view()?
                .topologies
                .into_iter()
                .find(|it| it.name == name);
            let topology = found.ok_or("it is not listed")?;
            is_so(&topology).ok_or_else(|| format!("{topology:?}"))?;
            Ok(topology)
        })
    }

    #[track_caller]
    pub fn topology_in(&self, name: &str, status: Status) -> TopologyView {
        self.topology_when(name, &format!("to be {status:?}"), |it| it.status == status)
    }

    /// With the cluster's authority, but neither its token nor a certificate.
    pub fn curl(&self, address_and_path: &str) -> Command {
        let mut command = Command::new("curl");
        command.args([
            "--silent",
            "--show-error",
            "--noproxy",
            "*",
            "--max-time",
            "60",
        ]);
        command.arg("--cacert").arg(self.credentials.join("ca.pem"));
        command.arg(format!("https://{address_and_path}"));
        command
    }

    pub fn request(&self, path: &str) -> Command {
        let token = std::fs::read_to_string(self.credentials.join("token")).unwrap();
        let mut command = self.curl(&format!("{}{path}", self.address));
        command.args(["--oauth2-bearer", token.trim()]);
        command
    }

    #[track_caller]
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> T {
        Printed::by(self.request(path).arg("--fail-with-body"))
            .unwrap()
            .json()
    }
}

fn with_json(line: &str) -> String {
    line.replacen(' ', " --json ", 1)
}
