//! A project that has counted some keys, for the commands to work on.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;
use xshell::{Cmd, Shell};

use super::topologies::{COUNT, topology};
use crate::bench::child::execute;
use crate::bench::job::Proof;
use crate::bench::program::Program;
use crate::bench::samples::Sample;

const TEST: &str = "counts: {input: {events: [{key: a}]}, output: {}}\n";
const EXPORT: &str = "state export --state state --component count";

pub struct Project {
    /// In its directory.
    shell: Shell,
    rainband: PathBuf,
    keys: u64,
}

impl Project {
    /// `input` has an event for each of the `keys`.
    pub fn make(outer: &Shell, directory: &Path, input: &Path, keys: u64) -> Result<Self> {
        let shell = outer.clone();
        shell.change_dir(shell.create_dir(directory)?);
        shell.set_var("INPUT", input);
        shell.write_file("topology.yaml", topology(COUNT, "discard: "))?;
        shell.write_file("topology.test.yaml", TEST)?;
        let project = Self {
            shell,
            rainband: Program::Command.path(outer),
            keys,
        };
        project.command("run --state state").output()?;
        (project.command("state backup --state state --to backup")).output()?;
        let export = execute(directory, project.command(EXPORT))?;
        fs::rename(export.stdout, directory.join("export.jsonl"))?;
        Ok(project)
    }

    pub fn measure(&self, arguments: &str, proof: Proof) -> Result<Sample> {
        self.shell.remove_path("fresh")?;
        let ended = execute(&self.shell.current_dir(), self.command(arguments))?;
        let is_done = match proof {
            Proof::Prints(text) => {
                ended.output()?.contains(text) || self.shell.read_file("stderr")?.contains(text)
            }
            Proof::PrintsEachKey => {
                BufReader::new(File::open(&ended.stdout)?).lines().count() as u64 == self.keys
            }
            Proof::Leaves(state) => {
                let report = self
                    .command("state inspect --json --state")
                    .arg(state)
                    .read()?;
                serde_json::from_str::<Value>(&report)?["parts"][0]["keys"] == self.keys
            }
        };
        ensure!(is_done, "it has failed its check, {proof:?}");
        Ok(ended.added_to(Sample {
            wall_ms: Some(ended.wall_seconds * 1e3),
            ..Sample::default()
        }))
    }

    fn command(&self, arguments: &str) -> Cmd<'_> {
        self.shell.cmd(&self.rainband).args(arguments.split(' '))
    }
}
