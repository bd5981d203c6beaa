//! Runs one job as a child process and collects its figures.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;
use xshell::{Cmd, Shell};

use super::command::{self, Sentences};
use super::job::{Engine, Input, Job, Load, State};
use super::model::Model;
use super::program::Program;
use super::samples::{Metric, Sample, Samples};
use super::state::StateDirectory;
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
            model: Model::default(),
            samples: Samples::default(),
        }
    }

    pub fn samples(&self) -> &Samples {
        &self.samples
    }

    pub fn measure(&mut self, job: Job) -> Result<&Sample> {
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
        } else if job.load == Load::Pystorm {
            return pystorm::measure(self.shell, job, Duration::from_secs(self.seconds.into()));
        } else if job.load == Load::Calls {
            return drpc::measure(self.shell, job, self.seconds);
        }
        let scratch = self.shell.create_temp_dir()?;
        let command =
            Program::command(job, self.shell, scratch.path()).args(self.load_arguments(job)?);
        let ended = match job.state {
            None => self.execute(command)?,
            Some(State::Empty) => {
                let state = StateDirectory::create(self.directory.join("state"))?;
                self.execute(state.pass_to(command))?
            }
            Some(State::LeftBy(fill)) => {
                if !self.filled.contains_key(&job) {
                    let state = self.fill(job.engine.runs(fill))?;
                    self.filled.insert(job, state);
                }
                self.execute(self.filled[&job].pass_to(command))?
            }
        };

        if let Load::Events(query) = job.load {
            self.model
                .expected(self.shell, query)?
                .check(&ended.stdout)?;
        }
        let reported = match &self.weblog {
            Some(log) if Program::of(job) == Program::WebAnalytics => {
                log.check_every_count(&ended.stdout)?;
                Sample {
                    per_second: Some(log.visits() as f64 / ended.wall_seconds),
                    ..Sample::default()
                }
            }
            Some(log) if job.load == Load::Weblog => {
                log.check_summary(&ended.stdout)?;
                serde_json::from_str(&ended.stdout)?
            }
            _ => serde_json::from_str(&ended.stdout)?,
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
        let ended = self.execute(if job.state.is_some() {
            state.pass_to(run)
        } else {
            run
        })?;
        let mut sample = Sample::default();
        match (input, &self.sentences, &self.weblog) {
            (Input::Sentences, Some(sentences), _) => {
                let words = sentences.check(self.shell, &ended.stdout, &state)?;
                sample.per_second = Some(words as f64 / ended.wall_seconds);
            }
            (Input::Weblog, _, Some(log)) => {
                command::check_statuses(&ended.stdout, &log.by_status)?;
                sample.per_second = Some(log.visits() as f64 / ended.wall_seconds);
            }
            _ => {
                command::check_statuses(&ended.stdout, &[(200, 1)].into())?;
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
        self.execute(state.pass_to(Program::command(job, self.shell, scratch.path())))?;
        Ok(state)
    }

    fn load_arguments(&mut self, job: Job) -> Result<Vec<String>> {
        let seconds = |windows: u32| format!("--seconds={}", windows * self.seconds);
        Ok(match job.load {
            Load::Connector(_) if job.engine == Engine::ByHand => vec!["--bare".into()],
            Load::Finite | Load::Connector(_) | Load::File(_) | Load::Pystorm | Load::Calls => {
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

    fn execute(&self, command: Cmd) -> Result<Ended> {
        let line = command.to_string();
        let (stdout, stderr) = (self.directory.join("stdout"), self.directory.join("stderr"));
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
            stdout: fs::read_to_string(stdout)?,
            wall_seconds,
            cpu_seconds: (used.rusage.utime + used.rusage.stime).as_secs_f64(),
            peak_mib: used.rusage.maxrss as f64 / f64::from(1 << 20),
        })
    }
}

struct Ended {
    stdout: String,
    wall_seconds: f64,
    cpu_seconds: f64,
    /// On Linux never less than this process's own peak, which must therefore stay small.
    peak_mib: f64,
}

impl Ended {
    fn added_to(&self, reported: Sample) -> Sample {
        Sample {
            peak_mib: self.peak_mib,
            cores_used: Some(self.cpu_seconds / self.wall_seconds),
            ..reported
        }
    }
}
