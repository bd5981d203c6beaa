//! The commands that make a cluster, and those that a cluster takes.

mod address;
mod code;
mod deploy;
mod hosted;
mod logs;
mod node;
mod report;
mod resources;
mod worker;

pub(crate) use address::Address;
use clap::{Args, Subcommand};
pub use hosted::cluster_command;
use rainband_cluster::Error;
use serde_json::json;

use crate::{Builder, Output, Problem};

/// A command for a cluster.
#[derive(Subcommand)]
#[command(about = None, long_about = None)]
pub enum Command<A: Args> {
    /// Make the certificates and secrets of a new cluster
    Credentials(node::NewCredentials),
    /// Be one node of a cluster, until stopped
    Node(node::Options),
    /// Run a program or a topology file on a cluster
    Submit(deploy::Submit),
    /// Give a cluster's topology new code, and keep its state
    Upgrade(deploy::Upgrade),
    /// Change the workers and the parallelism of a cluster's topology
    Rebalance(deploy::Rebalance),
    /// List a cluster's topologies
    List(Address),
    /// List a cluster's nodes
    Nodes(Address),
    /// Print what the workers of a cluster's topology have written
    Logs(logs::Options),
    /// Let a cluster's topology read its input again
    Activate(Named),
    /// Let a cluster's topology read no more input, until it is activated
    Deactivate(Named),
    /// Drain a cluster's topology, and remove it
    Kill {
        #[command(flatten)]
        topology: Named,
        /// Also delete its state, which a later submit of this name would go on from
        #[arg(long)]
        purge: bool,
    },
    /// Move all workers off a node of a cluster
    Drain {
        /// The node's name
        node: String,
        /// Let it have workers again
        #[arg(long)]
        undo: bool,
        #[command(flatten)]
        address: Address,
    },
    /// Be one worker of the node that has started this
    #[command(hide = true)]
    Worker(worker::Options<A>),
}

/// One topology of a cluster.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Named {
    /// The topology's name in the cluster
    name: String,
    #[command(flatten)]
    address: Address,
}

impl<A: Args> Command<A> {
    pub(crate) fn execute(self, builder: &dyn Builder<A>, out: &mut Output) -> Result<(), Problem> {
        match self {
            Self::Credentials(options) => options.execute(out),
            Self::Node(options) => options.execute(out),
            Self::Submit(options) => options.execute(builder.usual_file(), out),
            Self::Upgrade(options) => options.execute(builder.usual_file(), out),
            Self::Rebalance(options) => options.execute(out),
            Self::List(address) => report::topologies(&address.ask(|it| it.view())?, out),
            Self::Nodes(address) => report::nodes(&address.ask(|it| it.view())?, out),
            Self::Logs(options) => options.execute(out),
            Self::Activate(topology) => topology.set_active(true, out),
            Self::Deactivate(topology) => topology.set_active(false, out),
            Self::Kill { topology, purge } => topology.kill(purge, out),
            Self::Drain {
                node,
                undo,
                address,
            } => report::drained(&address.ask(|it| it.drain(&node, !undo))?, out),
            Self::Worker(options) => options.execute(builder),
        }
    }
}

impl Named {
    fn set_active(&self, active: bool, out: &mut Output) -> Result<(), Problem> {
        let outcome = self.address.ask(|it| it.set_active(&self.name, active))?;
        let done = if active { "Activated" } else { "Deactivated" };
        let text = report::with_notes(format!("{done} `{}`.", self.name), &outcome.notes);
        out.result(&outcome, text)
    }

    fn kill(&self, purge: bool, out: &mut Output) -> Result<(), Problem> {
        let name = &self.name;
        self.address.ask(|it| it.kill(name, purge))?;
        let state = match purge {
            true => "Its state is deleted",
            false => "Any state stays, for a later submit of that name",
        };
        out.result(
            &json!({ "killed": name, "purged": purge }),
            format_args!("Killed `{name}`. {state}."),
        )
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(_) | Error::Unknown(_) => Self::usage(error),
            Error::Conflict(_) | Error::Unavailable(_) => Self::Failure(error.to_string()),
        }
    }
}
