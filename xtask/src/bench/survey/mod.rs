//! Times each kind of operator and each command, on input that nothing was tuned to.

mod cluster;
mod flink;
mod project;
mod python;
mod rows;
mod stores;
mod topologies;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

use super::WORK_DIRECTORY;
use super::child::{Ended, execute};
use super::job::{Engine, Job, Query, Trial};
use super::model::Model;
use super::program::Program;
use super::samples::Sample;
use super::state::StateDirectory;
use cluster::Cluster;
use flink::Flink;
use project::Project;
pub use rows::ROWS;

pub struct Survey<'a> {
    shell: &'a Shell,
    directory: PathBuf,
    /// These are made when first needed. The projects are by their number of keys.
    flink: Option<Flink>,
    cluster: Option<Cluster>,
    projects: HashMap<u64, Project>,
    scratch: Option<StateDirectory>,
}

impl<'a> Survey<'a> {
    pub fn new(shell: &'a Shell) -> Self {
        Self {
            shell,
            directory: shell.current_dir().join(WORK_DIRECTORY).join("survey"),
            flink: None,
            cluster: None,
            projects: HashMap::new(),
            scratch: None,
        }
    }

    pub fn measure(&mut self, job: Job, trial: Trial, model: &mut Model) -> Result<Sample> {
        if self.scratch.is_none() {
            self.scratch = Some(StateDirectory::create(self.directory.clone())?);
        }
        let (query, files) = match trial {
            Trial::Command { keys, proof } => {
                return self.project(keys)?.measure(job.arguments, proof);
            }
            Trial::Generated(query) => (query, None),
            Trial::Files { query, files, .. } => (query, Some(files)),
            Trial::OnCluster { query, .. } | Trial::Stored { query, .. } => (query, Some(1)),
        };
        let shape = query.arguments.rsplit(' ').next().unwrap_or_default();
        let input = files.map(|files| self.input(shape, query.events, files));
        let input = input.transpose()?;
        let expected = model.expected(self.shell, query)?;
        let (report, sample) = match (job.engine, trial, input.as_deref()) {
            (Engine::Flink, _, input) => {
                let flink = match &mut self.flink {
                    Some(flink) => flink,
                    none => none.insert(Flink::start(self.shell, job, &self.directory)?),
                };
                let report = flink.report(job, query, input)?;
                let sample = serde_json::from_str(&report)?;
                (report, sample)
            }
            (Engine::ByHand, _, Some(input)) => {
                let (report, ended) = python::run_alone(self.shell, &self.directory, input)?;
                (report, timed_whole(query, &ended))
            }
            (_, Trial::Files { steps, .. }, Some(input)) => {
                self.run_file(query, input, &topologies::tallied(steps, "stdout: json"))?
            }
            (_, Trial::Stored { store, write, .. }, Some(input)) => {
                self.run_store(query, input, store, write)?
            }
            (_, Trial::OnCluster { steps, .. }, Some(input)) => {
                let (report, seconds) = self.cluster()?.run(input, steps)?;
                (report, timed(query, seconds))
            }
            _ => self.run_program(job, query)?,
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

    fn run_file(&self, query: Query, input: &Path, topology: &str) -> Result<(String, Sample)> {
        let state = StateDirectory::create(self.directory.join("state"))?;
        let rainband = Program::Command.path(self.shell);
        let file = self.directory.join("topology.yaml");
        self.shell.write_file(&file, topology)?;
        let run = cmd!(self.shell, "{rainband} run {file}").env("INPUT", input);
        let ended = execute(&self.directory, state.pass_to(run))?;
        Ok((ended.output()?, timed_whole(query, &ended)))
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

    fn cluster(&mut self) -> Result<&Cluster> {
        Ok(match &mut self.cluster {
            Some(cluster) => cluster,
            none => none.insert(Cluster::start(self.shell, &self.directory.join("cluster"))?),
        })
    }
}

fn timed(query: Query, seconds: f64) -> Sample {
    Sample {
        per_second: Some(query.events as f64 / seconds),
        wall_ms: Some(seconds * 1e3),
        ..Sample::default()
    }
}

fn timed_whole(query: Query, ended: &Ended) -> Sample {
    ended.added_to(timed(query, ended.wall_seconds))
}
