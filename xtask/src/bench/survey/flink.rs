//! One JVM for all of the survey's cases, since each would take longer to warm up than to run.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Result, ensure};
use xshell::{Shell, TempDir};

use crate::bench::job::{Job, Query};
use crate::bench::program::Program;
use crate::bench::state::StateDirectory;

pub struct Flink {
    jvm: Child,
    reports: BufReader<ChildStdout>,
    directory: PathBuf,
    warm: HashSet<Job>,
    _scratch: TempDir,
}

const LOG: &str = "flink.log";

impl Flink {
    pub fn start(shell: &Shell, job: Job, directory: &Path) -> Result<Self> {
        let (scratch, arguments) = (shell.create_temp_dir()?, "survey");
        let command = Program::command(Job { arguments, ..job }, shell, scratch.path());
        let mut jvm = Command::from(command)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(directory.join(LOG))?)
            .spawn()?;
        Ok(Self {
            reports: BufReader::new(jvm.stdout.take().expect("it is piped")),
            jvm,
            directory: directory.to_owned(),
            warm: HashSet::new(),
            _scratch: scratch,
        })
    }

    /// A job's first run only warms it up.
    pub fn report(&mut self, job: Job, query: Query, input: Option<&Path>) -> Result<String> {
        if self.warm.insert(job) {
            self.run(query, input)?;
        }
        self.run(query, input)
    }

    fn run(&mut self, query: Query, input: Option<&Path>) -> Result<String> {
        let path = self.directory.join("state");
        let _state = StateDirectory::create(path.clone())?;
        let case = query.arguments.split(' ').skip(1).map(String::from);
        let paths = [&*path].into_iter().chain(input);
        let words = (case.chain([query.events.to_string()]))
            .chain(paths.map(|path| path.display().to_string()));
        let requests = self.jvm.stdin.as_mut().expect("it is piped");
        writeln!(requests, "{}", Vec::from_iter(words).join("\t"))?;
        let (mut report, log) = (String::new(), self.directory.join(LOG));
        self.reports.read_line(&mut report)?;
        ensure!(!report.is_empty(), "it has ended: see {}", log.display());
        Ok(report)
    }
}

impl Drop for Flink {
    fn drop(&mut self) {
        // This closes its input, which ends it.
        _ = self.jvm.wait();
    }
}
