//! The command line of a Rust program.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{ArgMatches, Args, FromArgMatches, Subcommand};
use rainband_core::Topology;

use crate::{Builder, Command, Global, Mistake, Output, Purpose, run};

const OWN: &str = "own";

/// A Rainband topology. With no command, it runs.
#[derive(Args)]
struct Own {
    /// The program's own arguments. Put any that start with `-` after `--`
    #[arg(id = OWN, value_name = "ARGUMENTS")]
    _own: Vec<OsString>,
}

/// The commands, and for a line without one, the options of `run`.
fn whole<A: Args>() -> clap::Command {
    let program = std::env::args_os().next().unwrap_or_default();
    let name = Path::new(&program).file_stem().unwrap_or_default();
    let bare = clap::Command::new(name.to_string_lossy().into_owned());
    let own = A::augment_args(bare.clone());
    Global::augment_args(Command::<A>::augment_subcommands(
        run::Options::<A>::augment_args(bare),
    ))
    .args_conflicts_with_subcommands(true)
    .subcommand_negates_reqs(true)
    .about(own.get_about().cloned().unwrap_or_default())
    .long_about(
        own.get_long_about()
            .or(own.get_about())
            .cloned()
            .unwrap_or_default(),
    )
}

struct Function<F>(F);

impl<A, F: Fn(&Topology, &A)> Builder<A> for Function<F> {
    fn build(&self, arguments: &A, _: Purpose, topology: &Topology) -> Result<(), Mistake> {
        self.0(topology, arguments);
        Ok(())
    }

    fn tests(&self, _: &A) -> PathBuf {
        "topology.test.yaml".into()
    }
}

/// A whole program, which runs the topology that `build` makes.
///
/// It also has the commands `validate`, `test`, `graph`, `top`, `tap`, `state`, `dead-letters` and
/// `completions`, and with the feature `cluster` those for a cluster, as the `rainband` binary does;
/// `--help` lists them. [`args`] has the arguments that are left.
pub fn main(build: impl Fn(&Topology)) -> ExitCode {
    main_with(|topology, _: &Own| build(topology))
}

/// As [`main`], for a program with arguments and options of its own, which derive `clap::Args`.
///
/// They are added to each command that builds the topology, so their names must differ from those
/// that its `--help` lists, such as `state`, `threads` and `json`.
pub fn main_with<A: Args>(build: impl Fn(&Topology, &A)) -> ExitCode {
    let matches = whole::<A>()
        .try_get_matches()
        .unwrap_or_else(Output::refuse);
    let command = match matches.subcommand() {
        Some(_) => Command::from_arg_matches(&matches),
        None => run::Options::from_arg_matches(&matches).map(Command::Run),
    };
    let parsed = command.and_then(|command| Ok((command, Global::from_arg_matches(&matches)?)));
    let (command, global) = parsed.unwrap_or_else(Output::refuse);
    Output::of(global, |out| {
        command.execute(&Function(build), whole::<A>, out)
    })
}

/// The program's arguments, without its name and what [`main`] takes. If the command line is
/// wrong, or asks for help, this says so and ends the process.
pub fn args() -> Vec<OsString> {
    let matches = whole::<Own>()
        .try_get_matches()
        .unwrap_or_else(Output::refuse);
    let inner = |matches: &'_ ArgMatches| matches.subcommand().map(|(_, inner)| inner.clone());
    let last = std::iter::successors(Some(matches), inner).last();
    let own = last.and_then(|mut last| last.try_remove_many(OWN).ok()?);
    own.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Args)]
    struct Options {
        #[arg(long)]
        hours: u64,
    }

    /// Clap names a group after each struct that does not skip that, and refuses two of one name.
    #[test]
    fn a_program_may_name_its_options_as_ours_are_named() {
        let line = ["program", "run", "--hours", "3"];
        let matches = whole::<Options>().try_get_matches_from(line).unwrap();
        let own = Options::from_arg_matches(matches.subcommand().unwrap().1);
        assert_eq!(own.unwrap().hours, 3);
        whole::<Options>().debug_assert();
    }
}
