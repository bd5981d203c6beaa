//! Rainband on many machines.
//!
//! A [`Node`] runs on each. ZooKeeper (the `keeper`) holds the `records` of nodes and topologies, and
//! a `store` holds code and state. `commands` change a topology's record; the leading node gives its
//! workers seats, by `placement`; each node starts the `worker` processes that it has seats for; and
//! those reach each other through a `mesh`. Nothing tells anything else what to do: each part
//! watches the records.
//!
//! Each module imports only from those above it in this list.
#![warn(missing_docs)]

mod error;

pub mod model;

mod credentials;

mod keeper;

mod store;

mod package;

mod records;

mod placement;

mod mesh;

mod worker;

mod node;

mod commands;

mod daemon;

mod coordination;

pub use commands::Cluster;
pub use coordination::{Coordination, Membership};
pub use credentials::Credentials;
pub use daemon::Node;
pub use error::Error;
pub use node::NodeSettings;
pub use package::{MOST_PACKAGE_BYTES, pack};
pub use worker::{ConsolePlace, Program, work};
