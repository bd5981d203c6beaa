//! The list of commands.

use std::io::Write;

use clap::{Args, Subcommand};
use clap_complete::Shell;
use rainband_core::Guarantee;

use crate::output::count;
use crate::subject::Subject;
use crate::{Builder, Output, Problem, Purpose, dead_letters, graph, run, state, tap, test, top};

/// A command on the topology that the arguments `A` choose.
#[derive(Subcommand)]
#[command(about = None, long_about = None)]
pub enum Command<A: Args> {
    /// Run the topology until its input ends, or it is stopped
    Run(run::Options<A>),
    /// Check the topology, without connecting to anything
    Validate(Subject<A>),
    /// Run the topology on given input, and compare what reaches its sinks
    Test(test::Options<A>),
    /// Draw the topology, in Mermaid or DOT
    Graph(graph::Options<A>),
    /// Show the health and the figures of a topology that is running
    Top(top::Options),
    /// Print a live sample of the tuples of a component that is running
    Tap(tap::Options),
    /// Look at, change or copy what the topology has stored
    #[command(subcommand)]
    State(state::Command<A>),
    /// List the records that were rejected, or try them again
    #[command(subcommand)]
    DeadLetters(dead_letters::Command<A>),
    /// Make of the topology what another engine can run
    #[cfg(feature = "multilang")]
    #[command(subcommand)]
    Export(crate::storm::Export<A>),
    /// Run one task for the Storm worker that has started this, over multilang
    #[cfg(feature = "multilang")]
    Serve(crate::storm::Serve<A>),
    /// Those for a cluster.
    #[cfg(feature = "cluster")]
    #[command(flatten)]
    Cluster(crate::cluster::Command<A>),
    /// Print a script that completes these commands in a shell
    Completions {
        /// The shell
        shell: Shell,
    },
}

impl<A: Args> Command<A> {
    /// `whole` describes the command line that this is a part of.
    pub fn execute(
        self,
        builder: &dyn Builder<A>,
        whole: impl FnOnce() -> clap::Command,
        out: &mut Output,
    ) -> Result<(), Problem> {
        match self {
            Self::Run(options) => options.execute(builder, out),
            Self::Validate(subject) => validate(&subject, builder, out),
            Self::Test(options) => options.execute(builder, out),
            Self::Graph(options) => options.execute(builder, out),
            Self::Top(options) => options.execute(out),
            Self::Tap(options) => options.execute(out),
            Self::State(command) => command.execute(builder, out),
            Self::DeadLetters(command) => command.execute(builder, out),
            #[cfg(feature = "multilang")]
            Self::Export(engine) => engine.execute(builder, out),
            #[cfg(feature = "multilang")]
            Self::Serve(options) => options.execute(builder),
            #[cfg(feature = "cluster")]
            Self::Cluster(command) => command.execute(builder, out),
            Self::Completions { shell } => {
                let (mut whole, mut script) = (whole(), Vec::new());
                let name = whole.get_name().to_owned();
                clap_complete::generate(shell, &mut whole, name, &mut script);
                Ok(out.write_all(&script)?)
            }
        }
    }
}

fn validate<A: Args>(
    subject: &Subject<A>,
    builder: &dyn Builder<A>,
    out: &mut Output,
) -> Result<(), Problem> {
    let outline = subject.build(builder, Purpose::Run)?.outline()?;
    let guarantee = match outline.guarantee {
        Some(Guarantee::ExactlyOnce) => "exactly once",
        Some(Guarantee::AtLeastOnce) => "at least once",
        Some(_) => "at most once",
        None => "at least once where its spouts give ids",
    };
    let state = (outline.state.as_ref()).map_or("memory".into(), |path| path.display().to_string());
    let components = count(outline.components.len(), "component");
    out.result(
        &outline,
        format_args!("The topology is valid: {components}, {guarantee}, with state in {state}."),
    )
}
