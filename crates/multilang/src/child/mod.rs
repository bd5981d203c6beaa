//! One task's child: its start and end, and the part of the talk that spouts and bolts share.

mod pipes;
mod process;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use pipes::{PIPE_BYTES, Pipes};
use process::Process;
use rainband_core::{Context, Metrics};
use rainband_record::Datum;
use serde::Serialize;

use crate::Shell;
use crate::handshake::handshake;
use crate::wire::{self, Frames, LONGEST_MESSAGE, Message, excerpt};

/// How long a child has to end, after SIGTERM or once it has closed its output.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) struct Child {
    /// How the log names it.
    pub label: String,
    pub pipes: Arc<Pipes>,
    process: Process,
    unsent: Vec<u8>,
    is_pipe_full: bool,
    frames: Frames,
    has_ended: bool,
    has_pid: bool,
    timeout: Duration,
    /// Set while it owes an answer, and has said nothing since this time.
    silent_since: Option<Instant>,
    /// What it has reported since it last got something done.
    error: Option<String>,
    metrics: Metrics,
}

/// Why a child is of no more use.
pub(crate) enum Loss {
    Ended,
    Silent,
    Garbled(String),
}

pub(crate) struct Death {
    pub cause: String,
    /// It has exited with status 0, and without reporting an error.
    pub is_clean: bool,
    /// The end of its standard error, which the log has too.
    errors: Vec<String>,
}

impl Death {
    /// For a child that never got to work, whose own words are likely to say why.
    pub(crate) fn at_start(&self) -> String {
        let errors = self.errors.iter().map(|line| format!("\n  {line}"));
        format!(
            "it did not start: {}{}",
            self.cause,
            String::from_iter(errors)
        )
    }
}

impl Child {
    /// Starts it, and queues the handshake.
    pub(crate) fn start(shell: &Shell, context: &Context) -> Result<Self, String> {
        let label = match context.parallelism() {
            1 => format!("`{}`", context.name()),
            _ => format!("`{}` (task {})", context.name(), context.task_id().index()),
        };
        let start = || {
            let (process, input, output) = Process::start(shell, &label)?;
            std::io::Result::Ok((process, Pipes::new(input.into(), output.into())?))
        };
        let (process, pipes) = start().map_err(|error| {
            let place = shell
                .directory
                .iter()
                .map(|path| format!(" in {}", path.display()));
            format!(
                "cannot run `{}`{}: {error}",
                shell.command[0].display(),
                String::from_iter(place)
            )
        })?;
        let mut unsent = Vec::new();
        wire::write(
            &mut unsent,
            &handshake(shell, context, process.pid_directory()),
        );
        Ok(Self {
            label,
            pipes: Arc::new(pipes),
            process,
            unsent,
            is_pipe_full: false,
            frames: Frames::default(),
            has_ended: false,
            has_pid: false,
            timeout: shell.timeout,
            silent_since: Some(Instant::now()),
            error: None,
            metrics: context.metrics().clone(),
        })
    }

    /// Queues a message.
    pub(crate) fn send(&mut self, message: &impl Serialize) {
        wire::write(&mut self.unsent, message);
    }

    /// How many bytes are queued.
    pub(crate) fn unsent(&self) -> usize {
        self.unsent.len()
    }

    /// Returns how many bytes the pipe has taken.
    pub(crate) fn write(&mut self) -> usize {
        let before = self.unsent.len();
        if before > 0 {
            self.pipes.write(&mut self.unsent);
        }
        // To make room in a full pipe is a sign of life, and it may not have had the question yet.
        if std::mem::replace(&mut self.is_pipe_full, !self.unsent.is_empty())
            && self.unsent.len() < before
        {
            self.silent_since = None;
        }
        before - self.unsent.len()
    }

    /// Returns how many bytes have come.
    pub(crate) fn read(&mut self) -> usize {
        let buffer = self.frames.buffer();
        let before = buffer.len();
        self.has_ended = !self.pipes.read(buffer);
        buffer.len() - before
    }

    /// The next message that has been read. Logs, metrics and stray text are dealt with here.
    pub(crate) fn next(&mut self) -> Result<Option<Message>, Loss> {
        while let Some(frame) = self.frames.next() {
            let (stray, message) = Message::find(frame).map_err(Loss::Garbled)?;
            log_stray(&self.label, stray);
            let Some(message) = message else { continue };
            self.silent_since = None;
            match &message {
                Message::Log(level, text) => log::log!(*level, "{}: {text}", self.label),
                Message::Metric(name, value) => self.record(name, value),
                Message::Unknown(command) => {
                    log::warn!("{} sent the unknown command `{command}`", self.label);
                }
                Message::Pid if self.has_pid => {}
                other => {
                    match other {
                        Message::Pid => self.has_pid = true,
                        Message::Error(text) => {
                            log::error!("{}: {text}", self.label);
                            self.metrics.report_error(text);
                            self.error = text.lines().last().map(|line| excerpt(line.as_bytes()));
                        }
                        Message::Emit(_) | Message::Ack(_) => self.error = None,
                        _ => {}
                    }
                    return Ok(Some(message));
                }
            }
        }
        if self.frames.rest().len() > LONGEST_MESSAGE {
            Err(Loss::Garbled(format!(
                "it is over {} MiB long",
                LONGEST_MESSAGE >> 20
            )))
        } else if self.has_ended {
            Err(Loss::Ended)
        } else {
            Ok(None)
        }
    }

    fn record(&self, name: &str, value: &Datum) {
        match *value {
            Datum::Int(amount @ 0..) => self.metrics.count(name, amount as u64),
            _ => value
                .as_f64()
                .into_iter()
                .for_each(|value| self.metrics.gauge(name, value)),
        }
    }

    pub(crate) fn has_pid(&self) -> bool {
        self.has_pid
    }

    /// The last line of the error that it has just reported.
    pub(crate) fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }

    pub(crate) fn forget_error(&mut self) {
        self.error = None;
    }

    /// For a child that owes an answer: when its time is up.
    pub(crate) fn deadline(&mut self, now: Instant) -> Instant {
        *self.silent_since.get_or_insert(now) + self.timeout
    }

    pub(crate) fn bury(mut self, loss: Loss) -> Death {
        let grace = if matches!(loss, Loss::Ended) {
            GRACE
        } else {
            Duration::ZERO
        };
        let (status, errors) = self.process.end(grace);
        log_stray(&self.label, self.frames.rest());
        let status = status.filter(|_| matches!(loss, Loss::Ended));
        let cause = match (loss, status) {
            (Loss::Garbled(problem), _) => format!("sent a message that cannot be read: {problem}"),
            (Loss::Silent, _) if !self.has_pid => format!("sent no pid in {:?}", self.timeout),
            (Loss::Silent, _) => format!("did not answer in {:?}", self.timeout),
            (Loss::Ended, Some(status)) => format!("ended with {status}"),
            (Loss::Ended, None) => "closed its standard output".into(),
        };
        let error = self.error.iter().map(|error| format!(", after {error}"));
        Death {
            cause: format!("its process {cause}{}", String::from_iter(error)),
            is_clean: status.is_some_and(|status| status.success()) && self.error.is_none(),
            errors,
        }
    }

    /// Ends it as Storm does, with SIGTERM.
    pub(crate) fn stop(mut self) {
        self.process.terminate();
        self.process.end(GRACE);
    }
}

fn log_stray(label: &str, text: &[u8]) {
    let lines = text
        .split(|&byte| byte == b'\n')
        .map(<[u8]>::trim_ascii_end);
    for line in lines.filter(|line| !line.is_empty()) {
        log::warn!("{label} printed: {}", excerpt(line));
    }
}
