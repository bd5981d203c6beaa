//! What a command prints, and the code that it ends with.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Stdout, Write};
use std::process::ExitCode;

use clap::Args;
use rainband_core::{Error, TopologyError};
use serde::Serialize;
use serde_json::json;

use crate::Mistake;

/// The options that every command takes.
#[derive(Args, Clone, Copy)]
#[group(skip)]
#[command(about = None, long_about = None, after_help = "Exit codes: 0 success; 1 failure; 2 a wrong command line, topology or test file.")]
pub struct Global {
    /// Print results and errors as JSON
    #[arg(long, global = true, display_order = 900)]
    pub json: bool,
}

/// Why a command did not succeed.
#[derive(Debug)]
pub enum Problem {
    /// What it was given is wrong, and nothing has run.
    Usage(Mistake),
    /// It was tried, and it failed.
    Failure(String),
    /// The same, and its results have said so.
    Reported,
    /// The program that reads its results wants no more, which is no fault.
    Unread,
}

impl Problem {
    /// A [`Usage`](Self::Usage) with this message.
    pub fn usage(message: impl Display) -> Self {
        Self::Usage(Mistake::new(message))
    }
}

impl From<Mistake> for Problem {
    fn from(mistake: Mistake) -> Self {
        Self::Usage(mistake)
    }
}

impl From<TopologyError> for Problem {
    fn from(error: TopologyError) -> Self {
        Self::usage(error)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Topology(error) => error.into(),
            other => Self::Failure(other.to_string()),
        }
    }
}

/// For writing results.
impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::BrokenPipe => Self::Unread,
            _ => Self::Failure(format!("cannot write the results: {error}")),
        }
    }
}

/// Standard output, for one command.
pub struct Output {
    pub(crate) is_json: bool,
    out: BufWriter<Stdout>,
}

impl Output {
    /// Runs a command, reports its problem if it has one, and returns the program's exit code.
    pub fn of(options: Global, command: impl FnOnce(&mut Self) -> Result<(), Problem>) -> ExitCode {
        log_to_stderr();
        let mut out = Self {
            is_json: options.json,
            out: BufWriter::new(io::stdout()),
        };
        let result = command(&mut out);
        let (mistake, code) = match result.and(out.flush().map_err(Problem::from)) {
            Ok(()) | Err(Problem::Unread) => return ExitCode::SUCCESS,
            Err(Problem::Reported) => return ExitCode::FAILURE,
            Err(Problem::Failure(cause)) => (Mistake::new(cause), 1),
            Err(Problem::Usage(mistake)) => (mistake, 2),
        };
        say(format_args!("error: {mistake}"));
        if out.is_json {
            let _ = out.json(&json!({ "error": mistake }));
        }
        ExitCode::from(code)
    }

    /// Ends the process as clap does. A script that asked for JSON gets the error as that too.
    pub fn refuse<T>(error: clap::Error) -> T {
        let mut words = std::env::args_os().take_while(|word| word != "--");
        if error.use_stderr() && words.any(|word| word == "--json") {
            let text = error.to_string();
            let cause = text
                .split("\n\n")
                .next()
                .unwrap_or_default()
                .trim_start_matches("error: ");
            let _ = writeln!(io::stdout(), "{}", json!({ "error": Mistake::new(cause) }));
        }
        error.exit()
    }

    /// Prints a line: of JSON for a script, or else the text.
    pub fn result(&mut self, json: &impl Serialize, text: impl Display) -> Result<(), Problem> {
        match self.is_json {
            true => self.json(json),
            false => Ok(writeln!(self, "{text}")?),
        }
    }

    pub(crate) fn json(&mut self, json: &impl Serialize) -> Result<(), Problem> {
        serde_json::to_writer(&mut self.out, json).map_err(io::Error::from)?;
        Ok(writeln!(self)?)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Unlike `eprintln!`, it does not panic when nobody reads.
pub(crate) fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "{}", harmless(message));
}

/// A message may quote a record, which must not steer the terminal.
pub(crate) fn harmless(message: impl Display) -> String {
    let steers = |c: char| c.is_control() && !c.is_ascii_whitespace() || c == '\r';
    message.to_string().replace(steers, "\u{fffd}")
}

pub(crate) fn one_line(text: &str) -> String {
    harmless(text).replace(|c: char| c.is_ascii_whitespace(), " ")
}

/// "1 test", "2 tests".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Sends the `log` crate's messages to standard error, unless the program has a logger already.
///
/// `RUST_LOG` chooses which; the default is `info`.
pub fn log_to_stderr() {
    let _ = env_logger::Builder::from_env(env_logger::Env::new().default_filter_or("info"))
        .format(|out, record| {
            let level = record.level().as_str().to_lowercase();
            writeln!(out, "{level}: {}", harmless(record.args()))
        })
        .try_init();
}
