//! The other end of a node's routes, for commands.

use std::time::Duration;

use hyper::Method;
use hyper::header::HeaderValue;
use rainband_cluster::Credentials;
use rainband_cluster::model::{ClusterView, Launch, Outcome, Rebalance, Submission};
use rainband_core::DeadLetter;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;

use super::{DEFAULT_PORT, dialer};
use crate::client::url_of;
use crate::link::{Question, encoded};
use crate::node_protocol::{Drained, Logs, Positions, Stored, logs_route, route};
use crate::{Client, ClientError};

/// Longer than a node takes over any command.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(180);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(1800);

/// Gives commands to one node of a cluster, and waits for each answer.
pub struct ClusterClient {
    url: String,
    credentials: Option<Credentials>,
    client: Client,
}

impl ClusterClient {
    /// `address` is a URL, `HOST:PORT`, a host or a port. With credentials it speaks HTTPS, to any
    /// host that has a certificate from the cluster's authority.
    pub fn new(address: &str, credentials: Option<Credentials>) -> Result<Self, ClientError> {
        let is_host =
            address.ends_with(']') || !address.contains(':') && address.parse::<u16>().is_err();
        let scheme = if credentials.is_some() {
            "https"
        } else {
            "http"
        };
        let url = match is_host {
            true => url_of(&format!("{address}:{DEFAULT_PORT}"), scheme),
            false => url_of(address.trim_end_matches('/'), scheme),
        };
        Ok(Self {
            client: client(&url, credentials.as_ref())?,
            url,
            credentials,
        })
    }

    /// The address of a topology's console, through this node.
    pub fn console_url(&self, topology: &str) -> String {
        format!("{}/topologies/{}/", self.url, encoded(topology))
    }

    /// A client of that console.
    pub fn console(&self, topology: &str) -> Result<Client, ClientError> {
        client(&self.console_url(topology), self.credentials.as_ref())
    }

    /// The nodes and the topologies.
    pub fn view(&self) -> Result<ClusterView, ClientError> {
        self.client.get("/api/cluster")
    }

    /// Uploads what [`pack`](rainband_cluster::pack) has made, and returns its digest.
    pub fn store_package(&self, tar: Vec<u8>) -> Result<String, ClientError> {
        let question = Question {
            content_type: Some(HeaderValue::from_static("application/x-tar")),
            body: tar.into(),
            ..Question::new(Method::POST, "/api/packages")
        };
        Ok(self.client.ask::<Stored>(question, UPLOAD_TIMEOUT)?.code)
    }

    /// Adds a topology. It may not run yet.
    pub fn submit(&self, submission: &Submission) -> Result<Outcome, ClientError> {
        self.post("/api/topologies".into(), submission)
    }

    /// Swaps in new code, and waits until that runs.
    pub fn upgrade(&self, name: &str, launch: &Launch) -> Result<Outcome, ClientError> {
        self.post(route(name, "upgrade"), launch)
    }

    /// Spreads a topology anew.
    pub fn rebalance(&self, name: &str, change: &Rebalance) -> Result<Outcome, ClientError> {
        self.post(route(name, "rebalance"), change)
    }

    /// Activates or deactivates a topology.
    pub fn set_active(&self, name: &str, active: bool) -> Result<Outcome, ClientError> {
        let action = if active { "activate" } else { "deactivate" };
        self.post(route(name, action), &json!({}))
    }

    /// Ends a topology, and waits for that. `purge` also deletes its state.
    pub fn kill(&self, name: &str, purge: bool) -> Result<(), ClientError> {
        let action = format!("kill?purge={purge}");
        self.post::<IgnoredAny>(route(name, &action), &json!({}))
            .map(drop)
    }

    /// Moves a node's workers to the others, or lets it have some again.
    pub fn drain(&self, node: &str, drained: bool) -> Result<Drained, ClientError> {
        let route = format!("/api/nodes/{}/drain?undo={}", encoded(node), !drained);
        self.post(route, &json!({}))
    }

    /// Each log from its place in `after`, or else its last `lines`.
    pub fn logs(&self, name: &str, lines: usize, after: &Positions) -> Result<Logs, ClientError> {
        self.client.get(&logs_route(name, lines, after))
    }

    /// All that a topology has rejected.
    pub fn dead_letters(&self, name: &str) -> Result<Vec<DeadLetter>, ClientError> {
        let question = Question::new(Method::GET, route(name, "dead-letters"));
        self.client.ask(question, COMMAND_TIMEOUT)
    }

    fn post<T: DeserializeOwned>(
        &self,
        route: String,
        body: &impl Serialize,
    ) -> Result<T, ClientError> {
        let question = Question {
            content_type: Some(HeaderValue::from_static("application/json")),
            body: json!(body).to_string().into(),
            ..Question::new(Method::POST, route)
        };
        self.client.ask(question, COMMAND_TIMEOUT)
    }
}

fn client(url: &str, credentials: Option<&Credentials>) -> Result<Client, ClientError> {
    let token = credentials.map(|it| it.token().reveal()).transpose();
    let token = token.map_err(|failure| ClientError::Token(failure.to_string()))?;
    Client::of("node", url, dialer(token, credentials))
}
