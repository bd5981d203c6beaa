//! The routes that are one call to the cluster each.

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::routing::{get, post};
use rainband_cluster::model::{Launch, Outcome, Rebalance, Submission};
use rainband_cluster::{Cluster, Error};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{AtNode, Refused, Routes};
use crate::node_protocol::Drained;

type Answer<T> = Result<Json<T>, Refused>;

pub(super) fn routes() -> Routes {
    let activate = async |node, name| set_active(node, name, true).await;
    let deactivate = async |node, name| set_active(node, name, false).await;
    Routes::new()
        .route("/api/topologies", post(submit))
        .route("/api/topologies/{name}/upgrade", post(upgrade))
        .route("/api/topologies/{name}/rebalance", post(rebalance))
        .route("/api/topologies/{name}/activate", post(activate))
        .route("/api/topologies/{name}/deactivate", post(deactivate))
        .route("/api/topologies/{name}/kill", post(kill))
        .route("/api/topologies/{name}/dead-letters", get(dead_letters))
        .route("/api/nodes/{name}/drain", post(drain))
        .merge(controls())
}

/// A console's own would steer only the first worker, and only until that starts anew.
fn controls() -> Routes {
    let control = |action: fn(&Cluster, &str) -> Result<(), Error>| {
        post(async move |node: AtNode, name: Path<String>| {
            let done = node.ask(move |it| action(it, &name));
            done.await.map(|()| StatusCode::NO_CONTENT)
        })
    };
    Routes::new()
        .route(
            "/topologies/{name}/api/activate",
            control(|it, name| it.set_active(name, true).map(drop)),
        )
        .route(
            "/topologies/{name}/api/deactivate",
            control(|it, name| it.set_active(name, false).map(drop)),
        )
        .route(
            "/topologies/{name}/api/stop",
            control(|it, name| it.kill(name, false)),
        )
}

async fn submit(node: AtNode, Json(submission): Json<Submission>) -> Answer<Outcome> {
    node.ask(|it| it.submit(submission)).await.map(Json)
}

async fn upgrade(node: AtNode, name: Path<String>, Json(launch): Json<Launch>) -> Answer<Outcome> {
    node.ask(move |it| it.upgrade(&name, launch))
        .await
        .map(Json)
}

async fn rebalance(
    node: AtNode,
    name: Path<String>,
    Json(change): Json<Rebalance>,
) -> Answer<Outcome> {
    node.ask(move |it| it.rebalance(&name, change))
        .await
        .map(Json)
}

async fn set_active(node: AtNode, name: Path<String>, active: bool) -> Answer<Outcome> {
    node.ask(move |it| it.set_active(&name, active))
        .await
        .map(Json)
}

#[derive(Deserialize)]
struct Killing {
    #[serde(default)]
    purge: bool,
}

async fn kill(node: AtNode, name: Path<String>, how: Query<Killing>) -> Answer<Value> {
    let answer = json!({ "killed": *name, "purged": how.purge });
    node.ask(move |it| it.kill(&name, how.purge)).await?;
    Ok(Json(answer))
}

#[derive(Deserialize)]
struct Draining {
    #[serde(default)]
    undo: bool,
}

async fn drain(node: AtNode, Path(name): Path<String>, how: Query<Draining>) -> Answer<Drained> {
    let is_drained = !how.undo;
    let drained = node.ask(move |it| {
        Ok(Drained {
            notes: it.drain(&name, is_drained)?,
            node: name,
            is_drained,
        })
    });
    drained.await.map(Json)
}

async fn dead_letters(node: AtNode, name: Path<String>) -> Answer<Vec<Value>> {
    let letters = node.ask(move |it| {
        let text = it.dead_letters(&name)?;
        let letters = serde_json::Deserializer::from_str(&text).into_iter();
        letters.collect::<Result<_, _>>().map_err(|error| {
            Error::Unavailable(format!(
                "the store has a dead letter that is no JSON: {error}"
            ))
        })
    });
    letters.await.map(Json)
}
