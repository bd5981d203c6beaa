//! Times each kind of operator and each command, on input that nothing was tuned to.

mod flink;
mod project;
mod rows;
mod topologies;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

use super::WORK_DIRECTORY;
use super::child::execute;
use super::job::{Engine, Job, Query, Trial};
use super::model::Model;
use super::program::Program;
use super::samples::Sample;
use super::state::StateDirectory;
use flink::Flink;
use project::Project;
pub use rows::ROWS;

pub struct Survey<'a> {
    shell: &'a Shell,
    directory: PathBuf,
    /// These are made when first needed. The projects are by their number of keys.
    flink: Option<Flink>,
    projects: HashMap<u64, Project>,
    scratch: Option<StateDirectory>,
}

impl<'a> Survey<'a> {
    pub fn new(shell: &'a Shell) -> Self {
        Self {
            shell,
            directory: shell.current_dir().join(WORK_DIRECTORY).join("survey"),
            flink: None,
            projects: HashMap::new(),
            scratch: None,
        }
    }

    pub fn measure(&mut self, job: Job, trial: Trial, model: &mut Model) -> Result<Sample> {
        if self.scratch.is_none() {
            self.scratch = Some(StateDirectory::create(self.directory.clone())?);
        }
        let (query, file) = match trial {
            Trial::Command { keys, proof } => {
                return self.project(keys)?.measure(job.arguments, proof);
            }
            Trial::Generated(query) => (query, None),
            Trial::Files {
                query,
                files,
                steps,
            } => {
                let shape = query.arguments.rsplit(' ').next().unwrap_or_default();
                (
                    query,
                    Some((self.input(shape, query.events, files)?, steps)),
                )
            }
        };
        let expected = model.expected(self.shell, query)?;
        let (report, sample) = match (job.engine, &file) {
            (Engine::Flink, _) => {
                let flink = match &mut self.flink {
                    Some(flink) => flink,
                    none => none.insert(Flink::start(self.shell, job, &self.directory)?),
                };
                let report = flink.report(job, query, file.as_ref().map(|file| &*file.0))?;
                let sample = serde_json::from_str(&report)?;
                (report, sample)
            }
            (_, None) => self.run_program(job, query)?,
            (_, Some((input, steps))) => self.run_file(query, input, steps)?,
        };
        expected.check(&report).map(|()| sample)
    }

    fn run_program(&self, job: Job, query: Query) -> Result<(String, Sample)> {
        let state = StateDirectory::create(self.directory.join("state"))?;
        let run = Program::command(job, self.shell, &self.directory).arg(query.events_argument());
        let ended = execute(&self.directory, state.pass_to(run))?;
        let sample = ended.added_to(serde_json::from_str(&ended.output()?)?);
        Ok((ended.output()?, sample))
    }

    fn run_file(&self, query: Query, input: &Path, steps: &str) -> Result<(String, Sample)> {
        let state = StateDirectory::create(self.directory.join("state"))?;
        let rainband = Program::Command.path(self.shell);
        let file = self.directory.join("topology.yaml");
        self.shell.write_file(&file, topologies::checked(steps))?;
        let run = cmd!(self.shell, "{rainband} run {file}").env("INPUT", input);
        let ended = execute(&self.directory, state.pass_to(run))?;
        let sample = ended.added_to(Sample {
            per_second: Some(query.events as f64 / ended.wall_seconds),
            wall_ms: Some(ended.wall_seconds * 1e3),
            ..Sample::default()
        });
        Ok((ended.output()?, sample))
    }

    /// A directory of the events.
    fn input(&self, shape: &str, events: u64, files: u64) -> Result<PathBuf> {
        let path = self.directory.join(format!("{shape}-{events}-{files}"));
        if !path.exists() {
            let model = Program::QueryModel.path(self.shell);
            let options = [format!("--events={events}"), format!("--files={files}")];
            cmd!(self.shell, "{model} events {shape} {options...} {path}").output()?;
            // Otherwise the write-back would run during a measurement.
            cmd!(self.shell, "sync --file-system {path}").output()?;
        }
        Ok(path)
    }

    fn project(&mut self, keys: u64) -> Result<&Project> {
        if !self.projects.contains_key(&keys) {
            let directory = self.directory.join(format!("project-{keys}"));
            let input = self.input("many", keys, 1)?;
            let project = Project::make(self.shell, &directory, &input, keys)?;
            self.projects.insert(keys, project);
        }
        Ok(&self.projects[&keys])
    }
}
