//! The threads of a node.

mod chores;

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use crate::node::{Local, NodeSettings};
use crate::{Cluster, Error};

/// A node at work. Dropping it hands its workers over, and leaves the cluster.
pub struct Node {
    local: Arc<Local>,
    thread: Option<JoinHandle<()>>,
}

impl Node {
    /// Checks the settings, and joins the cluster as soon as ZooKeeper answers.
    pub fn start(settings: NodeSettings) -> Result<Self, Error> {
        let local = Arc::new(Local::open(settings)?);
        let (for_chores, own) = (local.clone(), local.clone());
        thread::spawn(move || chores::run(&for_chores));
        Ok(Self {
            local,
            thread: Some(thread::spawn(move || own.run())),
        })
    }

    /// The cluster, through this node.
    pub fn cluster(&self) -> Cluster {
        Cluster(self.local.clone())
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.local.leave();
        _ = self.thread.take().map(JoinHandle::join);
    }
}
