//! The topology that a command is about.

use std::path::PathBuf;

use clap::Args;
use rainband_core::Topology;

use crate::{Mistake, Problem};

/// Makes the topology that the arguments `A` choose.
pub trait Builder<A> {
    /// Adds the components and the settings.
    fn build(&self, arguments: &A, purpose: Purpose, topology: &Topology) -> Result<(), Mistake>;

    /// The file of its tests, unless another is named.
    fn tests(&self, arguments: &A) -> PathBuf;

    /// The topology file that is meant when none is named, if the topologies are files.
    fn usual_file(&self) -> Option<PathBuf> {
        None
    }

    /// The file that an export must take with it, as the command line names it.
    fn file(&self, _arguments: &A) -> Result<Option<PathBuf>, Mistake> {
        Ok(None)
    }
}

/// What a topology is built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To run it, or to check that it can.
    Run,
    /// Nothing is connected to, so its secrets need not be at hand.
    Offline,
}

/// The topology, and where it keeps things.
#[derive(Args)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub struct Subject<A: Args> {
    #[command(flatten)]
    pub(crate) arguments: A,
    /// The state directory [default: rainband-state/NAME, if the topology needs one]
    #[arg(long, value_name = "DIR")]
    pub(crate) state: Option<PathBuf>,
    /// The file of rejected records [default: dead-letters.jsonl]
    #[arg(long, value_name = "FILE")]
    pub(crate) dead_letters: Option<PathBuf>,
    /// Threads that share the work [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl<A: Args> Subject<A> {
    pub(crate) fn build(
        &self,
        builder: &dyn Builder<A>,
        purpose: Purpose,
    ) -> Result<Topology, Problem> {
        let topology = Topology::new();
        if let Some(threads) = self.threads {
            topology.threads(threads.into());
        }
        builder.build(&self.arguments, purpose, &topology)?;
        if let Some(directory) = &self.state {
            topology.state(directory);
        }
        if let Some(file) = &self.dead_letters {
            topology.dead_letters(file);
        }
        Ok(topology)
    }

    /// With `--state`, the topology need not be there.
    pub(crate) fn state_directory(&self, builder: &dyn Builder<A>) -> Result<PathBuf, Problem> {
        match &self.state {
            Some(directory) => Ok(directory.clone()),
            None => Ok(self.build(builder, Purpose::Offline)?.state_directory()?),
        }
    }
}
