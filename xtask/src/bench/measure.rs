//! Runs one job as a child process and collects its figures.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use xshell::Shell;

use super::child::execute;
use super::command::{self, Sentences};
use super::job::{Engine, Input, Job, Load, State};
use super::model::Model;
use super::program::Program;
use super::samples::{Metric, Sample, Samples};
use super::state::StateDirectory;
use super::survey::Survey;
use super::weblog::Weblog;
use super::{WORK_DIRECTORY, calm, drpc, pystorm};

pub struct Bench<'a> {
    shell: &'a Shell,
    directory: PathBuf,
    seconds: u32,
    /// Written when first needed.
    weblog: Option<Weblog>,
    /// The state that each restart finds, filled when first needed.
    filled: HashMap<Job, StateDirectory>,
    sentences: Option<Sentences>,
    survey: Survey<'a>,
    model: Model,
    samples: Samples,
}

impl<'a> Bench<'a> {
    pub fn new(shell: &'a Shell, seconds: u32) -> Self {
        Self {
            shell,
            directory: shell.current_dir().join(WORK_DIRECTORY),
            seconds,
            weblog: None,
            filled: HashMap::new(),
            sentences: None,
            survey: Survey::new(shell),
            model: Model::default(),
            samples: Samples::default(),
        }
    }

    pub fn samples(&self) -> &Samples {
        &self.samples
    }

    pub fn measure(&mut self, job: Job) -> Result<&Sample> {
        if job.prerequisite().is_some() {
            calm::wait_before_latency();
        }
        let sample = self.run(job).with_context(|| job.to_string())?;
        calm::wait_after(if job.is_on_cluster() {
            f64::INFINITY
        } else {
            sample.peak_mib
        });
        Ok(self.samples.add(job, sample))
    }

    fn run(&mut self, job: Job) -> Result<Sample> {
        if let Load::File(input) = job.load {
            return self.run_on_file(job, input);
        } else if let Load::Survey(trial) = job.load {
            return self.survey.measure(job, trial, &mut self.model);
        } else if job.load == Load::Pystorm {
            return pystorm::measure(self.shell, job, Duration::from_secs(self.seconds.into()));
        } else if job.load == Load::Calls {
            return drpc::measure(self.shell, job, self.seconds);
        }
        let scratch = self.shell.create_temp_dir()?;
        let command =
            Program::command(job, self.shell, scratch.path()).args(self.load_arguments(job)?);
        let ended = match job.state {
            None => execute(&self.directory, command)?,
            Some(State::Empty) => {
                let state = StateDirectory::create(self.directory.join("state"))?;
                execute(&self.directory, state.pass_to(command))?
            }
            Some(State::LeftBy(fill)) => {
                if !self.filled.contains_key(&job) {
                    let state = self.fill(job.engine.runs(fill))?;
                    self.filled.insert(job, state);
                }
                execute(&self.directory, self.filled[&job].pass_to(command))?
            }
        };

        if let Load::Events(query) = job.load {
            self.model
                .expected(self.shell, query)?
                .check(&ended.output()?)?;
        }
        let reported = match &self.weblog {
            Some(log) if Program::of(job) == Program::WebAnalytics => {
                log.check_every_count(&ended.output()?)?;
                Sample {
                    per_second: Some(log.visits() as f64 / ended.wall_seconds),
                    ..Sample::default()
                }
            }
            Some(log) if job.load == Load::Weblog => {
                log.check_summary(&ended.output()?)?;
                serde_json::from_str(&ended.output()?)?
            }
            _ => serde_json::from_str(&ended.output()?)?,
        };
        // What the kernel says of one process says nothing of a cluster.
        Ok(if job.is_on_cluster() {
            reported
        } else {
            ended.added_to(reported)
        })
    }

    fn run_on_file(&mut self, job: Job, input: Input) -> Result<Sample> {
        let scratch = self.shell.create_temp_dir()?;
        let path = match input {
            Input::Sentences if let Some(sentences) = &self.sentences => sentences.path.clone(),
            Input::Sentences => (self
                .sentences
                .insert(Sentences::write(self.shell, &self.directory)?)
                .path)
                .clone(),
            Input::Weblog => self.weblog_path()?,
            Input::OneLine => command::write_one_line(scratch.path())?,
        };
        let state = StateDirectory::create(self.directory.join("state"))?;
        let run = Program::command(job, self.shell, scratch.path()).env("INPUT", &path);
        let ended = execute(
            &self.directory,
            if job.state.is_some() {
                state.pass_to(run)
            } else {
                run
            },
        )?;
        let mut sample = Sample::default();
        match (input, &self.sentences, &self.weblog) {
            (Input::Sentences, Some(sentences), _) => {
                let words = sentences.check(self.shell, &ended.output()?, &state)?;
                sample.per_second = Some(words as f64 / ended.wall_seconds);
            }
            (Input::Weblog, _, Some(log)) => {
                command::check_statuses(&ended.output()?, &log.by_status)?;
                sample.per_second = Some(log.visits() as f64 / ended.wall_seconds);
            }
            _ => {
                command::check_statuses(&ended.output()?, &[(200, 1)].into())?;
                sample.wall_ms = Some(ended.wall_seconds * 1e3);
            }
        }
        Ok(ended.added_to(sample))
    }

    fn weblog_path(&mut self) -> Result<PathBuf> {
        let path = self.directory.join("access.log");
        if self.weblog.is_none() {
            self.weblog = Some(Weblog::write(&path)?);
        }
        Ok(path)
    }

    fn fill(&self, job: Job) -> Result<StateDirectory> {
        let scratch = self.shell.create_temp_dir()?;
        let name = format!("state-{}", self.filled.len());
        let state = StateDirectory::create(self.directory.join(name))?;
        execute(
            &self.directory,
            state.pass_to(Program::command(job, self.shell, scratch.path())),
        )?;
        Ok(state)
    }

    fn load_arguments(&mut self, job: Job) -> Result<Vec<String>> {
        let seconds = |windows: u32| format!("--seconds={}", windows * self.seconds);
        Ok(match job.load {
            Load::Connector(_) if job.engine == Engine::ByHand => vec!["--bare".into()],
            Load::Finite
            | Load::Survey(_)
            | Load::Connector(_)
            | Load::File(_)
            | Load::Pystorm
            | Load::Calls => {
                vec![]
            }
            Load::Events(query) => vec![query.events_argument()],
            Load::TopRate => vec![seconds(1)],
            Load::OnceFor { windows } | Load::Cluster { windows } => vec![seconds(windows)],
            Load::HalfOfStormsRate { outputs_per_tuple } => {
                let top = job
                    .prerequisite()
                    .and_then(|storm| self.samples.spread(storm, Metric::Throughput))
                    .context("Storm's top rate is not measured")?;
                let rate = top.median * 1e6 / 2.0 / f64::from(outputs_per_tuple);
                vec![seconds(1), format!("--rate={rate:.0}")]
            }
            Load::Weblog => vec![self.weblog_path()?.display().to_string()],
        })
    }
}
