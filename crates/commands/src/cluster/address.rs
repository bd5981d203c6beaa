//! The options by which a command finds its cluster.

use std::env;
use std::path::PathBuf;

use clap::{Args, ValueHint};
use rainband_cluster::Credentials;
use rainband_console::ClientError;
use rainband_console::cluster::{ClusterClient, DEFAULT_PORT};

use crate::Problem;

const ADDRESS_VARIABLE: &str = "RAINBAND_CLUSTER";
const CREDENTIALS_VARIABLE: &str = "RAINBAND_CREDENTIALS";

/// Any node of a cluster.
//  clap does not read the variables, as they must not count as given where a cluster is optional.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Address {
    /// Any node of the cluster: HOST:PORT, a host, a port or a URL [default: the variable
    /// RAINBAND_CLUSTER, or 127.0.0.1:7250]
    #[arg(long, value_name = "ADDRESS", help_heading = "Cluster")]
    cluster: Option<String>,
    /// The directory with the cluster's ca.pem and token, if it has credentials [default: the
    /// variable RAINBAND_CREDENTIALS]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Cluster")]
    credentials: Option<PathBuf>,
}

impl Address {
    pub(crate) fn is_given(&self) -> bool {
        self.cluster.is_some() || self.credentials.is_some()
    }

    pub(crate) fn client(&self) -> Result<ClusterClient, Problem> {
        let address = self.cluster.clone().or_else(|| variable(ADDRESS_VARIABLE));
        let address = address.unwrap_or_else(|| DEFAULT_PORT.to_string());
        ClusterClient::new(&address, self.credentials()).map_err(Problem::usage)
    }

    /// Whatever goes wrong comes with its remedy.
    pub(super) fn ask<T>(
        &self,
        question: impl FnOnce(&ClusterClient) -> Result<T, ClientError>,
    ) -> Result<T, Problem> {
        question(&self.client()?).map_err(|error| self.explain(error))
    }

    fn credentials(&self) -> Option<Credentials> {
        let from_variable = || variable(CREDENTIALS_VARIABLE).map(PathBuf::from);
        let directory = self.credentials.clone().or_else(from_variable)?;
        Some(Credentials::at(&directory))
    }

    fn explain(&self, error: ClientError) -> Problem {
        let remedy = match (&error, self.credentials().is_some()) {
            (
                ClientError::Refused {
                    status: 400 | 404 | 413,
                    ..
                },
                _,
            ) => {
                return Problem::usage(error);
            }
            (ClientError::Refused { status: 401, .. }, _) => {
                "Give the directory of this cluster's credentials with --credentials"
            }
            (ClientError::Unreachable { .. }, true) => {
                "Name any node with --cluster; it must have these credentials"
            }
            (ClientError::Unreachable { .. }, false) => {
                "Name any node with --cluster, and give --credentials if the cluster has them"
            }
            _ => return error.into(),
        };
        Problem::Failure(format!("{error}. {remedy}"))
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
