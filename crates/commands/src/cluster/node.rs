//! `credentials` and `node`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::{Args, ValueHint};
use rainband_cluster::{Credentials, Node, NodeSettings};
use rainband_console::OpenError;
use rainband_console::cluster::{DEFAULT_PORT, NodeSite};
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag::register_conditional_default;
use signal_hook::iterator::Signals;

use crate::{Output, Problem};

const STOPS: [i32; 2] = [SIGINT, SIGTERM];

/// The options of `credentials`.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct NewCredentials {
    /// A directory for them
    #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
    directory: PathBuf,
    /// A name or an address under which a browser is to accept the nodes' certificate
    #[arg(long, value_name = "NAME")]
    host: Vec<String>,
}

impl NewCredentials {
    pub(super) fn execute(self, out: &mut Output) -> Result<(), Problem> {
        Credentials::create(&self.directory, &self.host)?;
        out.result(
            &json!({ "credentials": self.directory }),
            format_args!(
                "Wrote credentials to {}. Each node needs all of its files, and a command only ca.pem and token.\n\
                 Keep them secret: whoever has the token can run code on the cluster.",
                self.directory.display()
            ),
        )
    }
}

/// The options of `node`.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Options {
    /// The servers of ZooKeeper, and the cluster's root there if it is not /rainband
    #[arg(long, value_name = "HOST:PORT,...[/ROOT]")]
    zookeeper: String,
    /// Where code and state are kept: s3://BUCKET/PREFIX, or a directory that all nodes share
    #[arg(long, value_name = "URL")]
    store: String,
    /// This node's own directory, for logs and copies of code
    #[arg(long, value_name = "DIR", default_value = "rainband-node", value_hint = ValueHint::DirPath)]
    data: PathBuf,
    /// Where it takes commands: HOST:PORT, or a port. Off loopback it needs credentials
    #[arg(long, value_name = "ADDRESS", default_value_t = format!("127.0.0.1:{DEFAULT_PORT}"))]
    listen: String,
    /// The name or the address under which the other nodes reach this machine
    #[arg(long, value_name = "HOST")]
    advertise: Option<String>,
    /// Its name in the cluster [default: its HOST:PORT]
    #[arg(long)]
    name: Option<String>,
    /// The directory that the command `credentials` has made
    #[arg(long, value_name = "DIR", env = "RAINBAND_CREDENTIALS", value_hint = ValueHint::DirPath)]
    credentials: Option<PathBuf>,
    /// How often work is spread anew by measured load, while this node leads; 0s is never
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = humantime::parse_duration)]
    balance_every: Duration,
}

impl Options {
    pub(super) fn execute(self, out: &mut Output) -> Result<(), Problem> {
        let failure =
            |error: io::Error| Problem::Failure(format!("the node cannot start: {error}"));
        let mut signals = Signals::new(STOPS).map_err(failure)?;
        let credentials = self.credentials.as_deref().map(Credentials::at);
        let site = NodeSite::open(&self.listen, credentials.as_ref()).map_err(explain)?;
        let url = site.url().to_owned();
        let node = Node::start(NodeSettings {
            zookeeper: self.zookeeper,
            store: self.store,
            data: self.data,
            name: self.name,
            listen: site.address(),
            advertise: self.advertise,
            credentials,
            balance_every: self.balance_every,
        })?;
        let name = node.cluster().view().node;
        let server = site.serve(node.cluster()).map_err(failure)?;
        log::info!("node {name} at {url}");
        if out.is_json {
            // A node that nobody reads is a node still.
            _ = out.json(&json!({ "node": name, "url": url }));
            _ = out.flush();
        }

        signals.forever().next();
        log::info!("leaving the cluster; a second signal ends this at once");
        for signal in STOPS {
            _ = register_conditional_default(signal, Arc::new(true.into()));
        }
        // In this order, commands that wait for the cluster end before the server waits for them.
        drop(node);
        drop(server);
        Ok(())
    }
}

fn explain(error: OpenError) -> Problem {
    match error {
        OpenError::Setting(cause) => Problem::usage(format_args!("the node {cause}")),
        OpenError::Exposed { address, .. } => Problem::usage(format_args!(
            "a node runs the code that it is sent, so it does not listen on {address} without \
             credentials; make them with the command `credentials DIR`, and give --credentials DIR"
        )),
        OpenError::Listen { address, cause } => Problem::Failure(format!(
            "the node cannot listen on {address}: {cause}; choose another address with --listen"
        )),
    }
}
