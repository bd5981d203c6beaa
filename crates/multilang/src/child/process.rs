//! A child process that cannot outlive this one.

use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

use crate::Shell;
use crate::wire::excerpt;

/// Leads the child's process group, and kills it when its own input ends. That happens however
/// this process dies, and reaches a frozen child and whatever a child has started.
const GUARD: &str = r#"trap '' TERM HUP; read -r _; rm -rf "$0"; kill -s KILL 0"#;
const LONGEST_ERROR_LINE: u64 = 1 << 20;
const ERROR_LINES_KEPT: usize = 8;

pub(super) struct Process {
    child: process::Child,
    guard: Guard,
    /// Returns the last lines of standard error.
    errors: Option<JoinHandle<Vec<String>>>,
    pids: TempDir,
}

struct Guard(process::Child);

impl Guard {
    /// The group's id cannot be another's, as its leader has not been waited for.
    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(Pid::from_child(&self.0), signal);
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        let _ = self.0.wait();
    }
}

impl Process {
    /// In a group of its own the child does not hear Ctrl-C, and so is there for the drain.
    pub(super) fn start(shell: &Shell, label: &str) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let pids = TempDir::with_prefix("rainband-pid-")?;
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD]).arg(pids.path()).process_group(0);
        guard
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let guard = Guard(guard.spawn()?);

        let mut command = command(shell)?;
        command.process_group(guard.0.id() as i32);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(input), Some(output), Some(errors)) = pipes else {
            unreachable!("all three are piped");
        };
        let mut process = Self {
            child,
            guard,
            errors: None,
            pids,
        };
        let (thread, label) = (std::thread::Builder::new(), label.to_string());
        let thread = thread.name("rainband-stderr".into());
        process.errors = Some(thread.spawn(move || log_errors(errors, &label))?);
        Ok((process, input, output))
    }

    pub(super) fn pid_directory(&self) -> &Path {
        self.pids.path()
    }

    pub(super) fn terminate(&self) {
        self.guard.signal(Signal::TERM);
    }

    /// Gives it this long to end by itself. Returns how it has, and its last lines of errors.
    pub(super) fn end(&mut self, grace: Duration) -> (Option<ExitStatus>, Vec<String>) {
        let status = wait_for(grace, || self.child.try_wait().ok().flatten());
        self.guard.signal(Signal::KILL);
        // Something that has left the group may keep the pipe open.
        let errors = wait_for(Duration::from_secs(1), || match &self.errors {
            Some(thread) if !thread.is_finished() => None,
            _ => Some(self.errors.take().and_then(|thread| thread.join().ok())),
        });
        (status, errors.flatten().unwrap_or_default())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn command(shell: &Shell) -> io::Result<Command> {
    let program = Path::new(&shell.command[0]);
    let mut command = match &shell.directory {
        // Systems differ in whether they look for it before or after they change directory.
        Some(directory) if program.components().count() > 1 => {
            Command::new(std::path::absolute(directory.join(program))?)
        }
        _ => Command::new(program),
    };
    command
        .args(&shell.command[1..])
        .envs(shell.environment.iter().cloned());
    if let Some(directory) = &shell.directory {
        command.current_dir(directory);
    }
    Ok(command)
}

fn wait_for<T>(patience: Duration, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        match look() {
            None if started.elapsed() < patience => std::thread::sleep(Duration::from_millis(1)),
            found => return found,
        }
    }
}

fn log_errors(errors: impl Read, label: &str) -> Vec<String> {
    let (mut errors, mut line, mut last) = (BufReader::new(errors), Vec::new(), Vec::new());
    while let Ok(1..) = (&mut errors)
        .take(LONGEST_ERROR_LINE)
        .read_until(b'\n', &mut line)
    {
        let text = excerpt(line.trim_ascii_end());
        if !text.is_empty() {
            log::warn!("{label}: {text}");
            last.push(text);
            last.drain(..last.len().saturating_sub(ERROR_LINES_KEPT));
        }
        line.clear();
    }
    last
}
