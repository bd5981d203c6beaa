//! What a node tells the program that it starts, through a variable of the environment.

use std::net::IpAddr;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::keeper::Ensemble;
use crate::records::{FORMAT_VERSION, Seat};
use crate::{Credentials, Error};

const VARIABLE: &str = "RAINBAND_WORKER";

#[derive(Serialize, Deserialize)]
pub(crate) enum Orders {
    /// Write the topology's profile to a file, and end.
    Describe {
        is_file: bool,
        default_tasks: usize,
        into: PathBuf,
    },
    Run(Box<Post>),
}

/// One worker's place in a cluster.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Post {
    pub ensemble: Ensemble,
    pub store: String,
    pub credentials: Option<Credentials>,
    /// The address to listen on, and that by which others reach it.
    pub listen: IpAddr,
    pub advertise: IpAddr,
    pub topology: String,
    pub id: u64,
    pub release: u64,
    pub worker: usize,
    pub seat: Seat,
}

impl Orders {
    pub(crate) fn variable(&self) -> (&'static str, String) {
        (
            VARIABLE,
            serde_json::to_string(&(FORMAT_VERSION, self)).expect("its paths are text"),
        )
    }

    pub(super) fn received() -> Result<Self, Error> {
        let text = std::env::var(VARIABLE)
            .map_err(|_| Error::invalid("`worker` is for a node to run; use `submit`"))?;
        match serde_json::from_str(&text) {
            Ok((FORMAT_VERSION, orders)) => Ok(orders),
            _ => Err(Error::invalid(
                "this program is built on a Rainband that does not fit the node's; build it again",
            )),
        }
    }
}
