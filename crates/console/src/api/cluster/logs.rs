//! A topology's logs. Each node has those of its own workers, and the one that is asked gathers them.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::{Method, StatusCode};
use rainband_cluster::Error;
use rainband_cluster::model::Log;
use serde::Deserialize;
use tokio::time::timeout;

use super::{AtNode, Refused, unknown_topology};
use crate::link::{Cause, Dialer, Question, understand};
use crate::node_protocol::{Logs, Positions, logs_route};

const USUAL_LINES: usize = 100;
/// Less than a page waits, so that one silent node hides no other's logs.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Deserialize)]
pub(super) struct Asked {
    lines: Option<usize>,
    /// [`Positions`], as JSON.
    after: Option<String>,
    /// Only this node's.
    #[serde(default)]
    local: bool,
}

pub(super) async fn logs(
    node: AtNode,
    Path(name): Path<String>,
    Query(asked): Query<Asked>,
) -> Result<Json<Logs>, Refused> {
    let after = serde_json::from_str(asked.after.as_deref().unwrap_or("{}"));
    let mut after: Positions =
        after.map_err(|error| Refused::new(StatusCode::BAD_REQUEST, format!("after: {error}")))?;
    let (view, lines) = (node.cluster.view(), asked.lines.unwrap_or(USUAL_LINES));

    let route = logs_route(&name, lines, &after) + "&local=true";
    let others = view
        .nodes
        .iter()
        .filter(|it| !asked.local && it.name != view.node);
    let others = Vec::from_iter(others.map(|other| {
        let fetching = fetch(node.dialer.clone(), other.url.clone(), route.clone());
        (&other.name, tokio::spawn(timeout(PATIENCE, fetching)))
    }));
    let (topology, after) = (name.clone(), after.remove(&view.node).unwrap_or_default());
    let own = node.ask(move |it| match it.local_logs(&topology, lines, &after) {
        Err(Error::Unknown(_)) => Ok(Vec::new()),
        logs => logs,
    });

    let mut all = Logs {
        logs: own.await?,
        ..Logs::default()
    };
    for (other, fetching) in others {
        match async { fetching.await?.map_err(|_| "it does not answer")? }.await {
            Ok(logs) => all.logs.extend(logs),
            Err(cause) => _ = all.missing.insert(other.clone(), cause.to_string()),
        }
    }
    let is_known = asked.local || view.topologies.iter().any(|it| it.name == name);
    if all.logs.is_empty() && !is_known {
        return Err(unknown_topology(&name));
    }
    all.logs.sort_by_key(|log| (log.worker, log.node.clone()));
    Ok(Json(all))
}

async fn fetch(dialer: Arc<Dialer>, url: String, route: String) -> Result<Vec<Log>, Cause> {
    let mut link = dialer.dial(&url.parse()?).await?;
    let answer = link.ask(Question::new(Method::GET, route)).await?;
    let logs = understand::<Logs>(&answer)?;
    Ok(logs.map_err(|refusal| refusal.error_message)?.logs)
}
