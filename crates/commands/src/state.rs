//! `state`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::HumanBytes;
use rainband_core::operate::{StateEntry, StateReport, copy_state, inspect_state, replace_state};
use rainband_yaml::unknown;
use serde_json::json;

use crate::output::count;
use crate::subject::Subject;
use crate::{Builder, Output, Problem, Purpose};

/// A line has one key's whole value, such as all that a window holds.
const LONGEST_LINE: u64 = 256 << 20;

/// A command on the state directory.
#[derive(Subcommand)]
#[command(about = None, long_about = None)]
pub enum Command<A: Args> {
    /// Say what is stored
    Inspect(Subject<A>),
    /// Print each key and its value, as JSON Lines
    Export {
        #[command(flatten)]
        subject: Subject<A>,
        /// Only those of this component
        #[arg(long, value_name = "NAME")]
        component: Vec<String>,
    },
    /// Set keys, from lines like those of `export`
    Import {
        #[command(flatten)]
        subject: Subject<A>,
        /// The file of those lines, or `-` for standard input
        #[arg(long, value_name = "FILE")]
        from: PathBuf,
    },
    /// Copy the state, and check the copy
    #[command(alias = "back-up")]
    Backup {
        #[command(flatten)]
        subject: Subject<A>,
        /// A directory that is new or empty
        #[arg(long, value_name = "DIR")]
        to: PathBuf,
    },
    /// Bring a backup back
    Restore {
        #[command(flatten)]
        subject: Subject<A>,
        /// The backup
        #[arg(long, value_name = "DIR")]
        from: PathBuf,
        /// If there is state already, move it aside
        #[arg(long)]
        replace: bool,
    },
}

impl<A: Args> Command<A> {
    pub(crate) fn execute(self, builder: &dyn Builder<A>, out: &mut Output) -> Result<(), Problem> {
        match self {
            Self::Inspect(subject) => {
                let directory = subject.state_directory(builder)?;
                let report = inspect_state(&directory)?;
                out.result(&report, describe(&directory, &report))
            }
            Self::Export { subject, component } => {
                let topology = subject.build(builder, Purpose::Offline)?;
                let mut stored = inspect_state(&topology.state_directory()?)?.parts;
                stored.dedup_by(|a, b| a.component == b.component);
                let stored = Vec::from_iter(stored.into_iter().map(|part| part.component));
                if let Some(name) = component.iter().find(|name| !stored.contains(name)) {
                    return Err(Problem::usage(unknown("state of", name, stored)));
                }
                let is_wanted =
                    |name: &str| component.is_empty() || component.iter().any(|c| c == name);
                topology
                    .export_state(is_wanted)?
                    .try_for_each(|entry| out.json(&entry?))
            }
            Self::Import { subject, from } => {
                let topology = subject.build(builder, Purpose::Offline)?;
                let (directory, entries) = (topology.state_directory()?, read_entries(&from)?);
                let imported = entries.len();
                topology.import_state(entries)?;
                let text = format!(
                    "Imported {} into {}.",
                    count(imported, "value"),
                    directory.display()
                );
                out.result(&json!({ "imported": imported, "state": directory }), text)
            }
            Self::Backup { subject, to } => {
                let transaction = copy_state(&subject.state_directory(builder)?, &to)?;
                let text = format!(
                    "Backed up to {}, as of transaction {transaction}.",
                    to.display()
                );
                out.result(&json!({ "transaction": transaction, "backup": to }), text)
            }
            Self::Restore {
                subject,
                from,
                replace,
            } => restore(&from, &subject.state_directory(builder)?, replace, out),
        }
    }
}

fn restore(from: &Path, to: &Path, replace: bool, out: &mut Output) -> Result<(), Problem> {
    let is_taken = to
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_some());
    let (transaction, aside) = match (is_taken, replace) {
        (false, _) => (copy_state(from, to)?, None),
        (true, true) => {
            replace_state(from, to).map(|(transaction, aside)| (transaction, Some(aside)))?
        }
        (true, false) => {
            let to = to.display();
            return Err(Problem::Failure(format!(
                "{to} holds state already; `--replace` moves it aside"
            )));
        }
    };
    let mut text = format!(
        "Restored {}, as of transaction {transaction}.",
        to.display()
    );
    text.extend(
        aside
            .iter()
            .map(|aside| format!(" What it held is in {}.", aside.display())),
    );
    out.result(
        &json!({ "transaction": transaction, "state": to, "replaced": aside }),
        text,
    )
}

/// Each with the number of its line.
fn read_entries(path: &Path) -> Result<Vec<(usize, StateEntry)>, Problem> {
    let name = path.display();
    let bytes: Box<dyn Read> = match path == "-" {
        true => Box::new(io::stdin()),
        false => {
            Box::new(File::open(path).map_err(|error| Problem::usage(format!("{name}: {error}")))?)
        }
    };
    let text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes);
    let (mut text, mut line, mut entries) = (BufReader::new(text), Vec::new(), Vec::new());
    for number in 1.. {
        let refuse = |cause: String| Problem::usage(format!("{name}:{number}: {cause}"));
        line.clear();
        let read = (&mut text)
            .take(LONGEST_LINE + 1)
            .read_until(b'\n', &mut line);
        let length = read.map_err(|error| refuse(error.to_string()))? as u64;
        if length == 0 {
            break;
        } else if length > LONGEST_LINE {
            return Err(refuse(format!(
                "the line is over {} MiB",
                LONGEST_LINE >> 20
            )));
        } else if !line.trim_ascii().is_empty() {
            let entry = serde_json::from_slice(line.trim_ascii_end());
            let entry =
                entry.map_err(|error| refuse(error.to_string().replace(" at line 1 ", " at ")));
            entries.push((number, entry?));
        }
    }
    Ok(entries)
}

fn describe(directory: &Path, report: &StateReport) -> String {
    let StateReport {
        transaction,
        rejected,
        ..
    } = report;
    let (directory, size) = (directory.display(), HumanBytes(report.bytes));
    let mut text = format!(
        "{directory}: {size}, at transaction {transaction}; rejected in all runs: {rejected}"
    );
    if report.is_running {
        text += "\nA topology is running on it.";
    } else if report.applied < report.transaction {
        text += "\nIts last output may not be in the sinks yet; the next run sees to that.";
    }
    let names = report
        .parts
        .iter()
        .map(|part| part.component.chars().count());
    let width = names.max().unwrap_or(0).max("component".len());
    let row = |[name, tasks, part, keys, holds]: [&str; 5]| {
        format!("\n{name:width$}  {tasks:>5}  {part:9}  {keys:>10}  {holds}")
    };
    text = text + "\n" + &row(["component", "tasks", "part", "keys", "holds"]);
    for part in &report.parts {
        let keys = part.keys.map_or("-".into(), |keys| keys.to_string());
        text += &row([
            &part.component,
            &part.tasks.to_string(),
            &part.part,
            &keys,
            &part.holds,
        ]);
    }
    text
}
