//! The routes of a node of a cluster.

mod commands;
mod logs;
mod relay;
mod upload;
mod workers;

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use rainband_cluster::{Cluster, Error};
use workers::Workers;

use super::{Guard, Refused, Site, pages};
use crate::link::Dialer;

/// What a route has to answer from.
struct Node {
    cluster: Cluster,
    dialer: Arc<Dialer>,
    workers: Workers,
}

type Routes = Router<Arc<Node>>;
type AtNode = State<Arc<Node>>;

pub(crate) fn site(cluster: Cluster, token: Option<String>, dialer: Dialer) -> Site {
    let dialer = Arc::new(dialer);
    let node = Arc::new(Node {
        cluster,
        workers: Workers::new(dialer.clone()),
        dialer,
    });
    Site::new(Guard::new(token, relay::console_route), || {
        routes().with_state(node)
    })
}

fn routes() -> Routes {
    let view = async |node: AtNode| Json(node.cluster.view());
    let unknown = async || Refused::new(StatusCode::NOT_FOUND, "a node has no such route");
    pages::routes("cluster.html")
        .route("/api/cluster", get(view))
        .route("/api/packages", post(upload::store))
        .route("/api/topologies/{name}/logs", get(logs::logs))
        .merge(commands::routes())
        .merge(relay::routes())
        .route("/livez", get(async || "live\n"))
        .route("/readyz", get(readiness))
        .fallback(unknown)
}

async fn readiness(node: AtNode) -> Result<&'static str, Refused> {
    match node.cluster.view().is_current {
        true => Ok("ready\n"),
        false => Err(out_of_touch()),
    }
}

fn out_of_touch() -> Refused {
    unavailable("this node does not reach ZooKeeper")
}

fn unavailable(cause: impl std::fmt::Display) -> Refused {
    Refused::new(StatusCode::SERVICE_UNAVAILABLE, cause)
}

fn unknown_topology(name: &str) -> Refused {
    let cause =
        format!("no topology is named `{name}`; the command `list` has those that there are");
    Refused::new(StatusCode::NOT_FOUND, cause)
}

impl Node {
    /// Starts at once, on a thread that may wait. It goes on if the client goes away.
    fn ask<T, F>(&self, work: F) -> impl Future<Output = Result<T, Refused>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Cluster) -> Result<T, Error> + Send + 'static,
    {
        let cluster = self.cluster.clone();
        let done = tokio::task::spawn_blocking(move || work(&cluster));
        async {
            let broken = |error| Refused::new(StatusCode::INTERNAL_SERVER_ERROR, error);
            Ok(done.await.map_err(broken)??)
        }
    }
}

impl From<Error> for Refused {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::Unknown(_) => StatusCode::NOT_FOUND,
            Error::Conflict(_) => StatusCode::CONFLICT,
            Error::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, error)
    }
}
