//! `dead-letters`.

use clap::{Args, Subcommand};
use rainband_core::DeadLetter;
use rainband_core::operate::{Letter, Replayed, dead_letters};
use serde::Serialize;
use serde_json::json;

use crate::output::{count, harmless, say};
use crate::subject::Subject;
use crate::{Builder, Output, Problem, Purpose};

/// Of the letters that could not go back, the text names so many.
const MOST_REASONS: usize = 20;

/// A command on the dead letters.
#[derive(Subcommand)]
#[command(about = None, long_about = None)]
pub enum Command<A: Args> {
    /// Print each with its line in the file, its component, cause and content
    List {
        #[command(flatten)]
        subject: Subject<A>,
        #[command(flatten)]
        choice: Choice,
        /// Also those that have been replayed
        #[arg(long)]
        all: bool,
    },
    /// Give them back to the components that rejected them, each once
    Replay {
        #[command(flatten)]
        subject: Subject<A>,
        #[command(flatten)]
        choice: Choice,
        /// Also those that replace their key's row in a sink, even if that is newer
        #[arg(long)]
        overwrite: bool,
    },
}

/// Which letters are meant.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Choice {
    /// Only those of this component
    #[arg(long, value_name = "NAME")]
    component: Vec<String>,
    /// Only those on these lines of the file
    #[arg(long, value_name = "N", value_delimiter = ',')]
    line: Vec<usize>,
}

impl Choice {
    fn has(&self, Letter { line, letter, .. }: &Letter) -> bool {
        // An operator's further components are named `NAME.PART`.
        let is_of = |name: &String| {
            (letter.component.strip_prefix(name))
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        (self.component.is_empty() || self.component.iter().any(is_of))
            && (self.line.is_empty() || self.line.contains(line))
    }
}

impl<A: Args> Command<A> {
    pub(crate) fn execute(self, builder: &dyn Builder<A>, out: &mut Output) -> Result<(), Problem> {
        match self {
            Self::List {
                subject,
                choice,
                all,
            } => {
                // A file that is named is listed whole, and needs no topology.
                let (file, owner) = match &subject.dead_letters {
                    Some(file) if !file.exists() => {
                        return Err(Problem::usage(format_args!(
                            "{} is not there",
                            file.display()
                        )));
                    }
                    Some(file) => (file.clone(), None),
                    None => {
                        let outline = subject.build(builder, Purpose::Offline)?.outline()?;
                        (outline.dead_letters.unwrap_or_default(), Some(outline.name))
                    }
                };
                let mut listed = 0;
                for letter in dead_letters(&file)? {
                    let letter = letter?;
                    let is_own = owner
                        .as_ref()
                        .is_none_or(|name| letter.is_of(name.as_deref()));
                    if is_own && choice.has(&letter) && (all || !letter.is_replayed) {
                        list(&letter, out)?;
                        listed += 1;
                    }
                }
                std::io::Write::flush(out)?;
                say(format_args!(
                    "{} in {}",
                    count(listed, "dead letter"),
                    file.display()
                ));
                Ok(())
            }
            Self::Replay {
                subject,
                choice,
                overwrite,
            } => {
                let topology = subject.build(builder, Purpose::Run)?;
                let chosen = |letter: &Letter| choice.has(letter);
                let replayed = match overwrite {
                    true => topology.replay_dead_letters_overwriting(chosen)?,
                    false => topology.replay_dead_letters(chosen)?,
                };
                let is_narrowed = !choice.component.is_empty() || !choice.line.is_empty();
                match is_narrowed && replayed.letters + replayed.left.len() == 0 {
                    true => Err(Problem::usage(
                        "no such dead letter waits; `dead-letters list` has those that do",
                    )),
                    false => report(&replayed, out),
                }
            }
        }
    }
}

fn list(
    Letter {
        line,
        letter,
        is_replayed,
        ..
    }: &Letter,
    out: &mut Output,
) -> Result<(), Problem> {
    #[derive(Serialize)]
    struct Listed<'a> {
        line: usize,
        replayed: bool,
        #[serde(flatten)]
        letter: &'a DeadLetter,
    }
    let DeadLetter {
        time,
        component,
        cause,
        content,
        ..
    } = letter;
    let mark = if *is_replayed { ", replayed" } else { "" };
    let text = harmless(format_args!(
        "{line}: {time}, {component}{mark}: {cause}\n    {content}"
    ));
    out.result(
        &Listed {
            line: *line,
            replayed: *is_replayed,
            letter,
        },
        text,
    )
}

fn report(
    Replayed {
        letters,
        left,
        summary,
        ..
    }: &Replayed,
    out: &mut Output,
) -> Result<(), Problem> {
    let again = summary.as_ref().map_or(0, |summary| summary.dead_letters());
    let mut text = format!(
        "Replayed {}; new ones: {again}.",
        count(*letters, "dead letter")
    );
    if !left.is_empty() {
        text += &format!(" {} could not go back:", left.len());
    }
    for (Letter { line, letter, .. }, reason) in left.iter().take(MOST_REASONS) {
        text += &format!("\n{line}: {}: {reason}", letter.component);
    }
    let reasons = left
        .iter()
        .map(|(letter, reason)| json!({ "line": letter.line, "reason": reason }));
    let json = json!({ "replayed": letters, "rejected": again, "left": Vec::from_iter(reasons) });
    out.result(&json, harmless(text))?;
    match left.is_empty() && again == 0 {
        true => Ok(()),
        false => Err(Problem::Reported),
    }
}
