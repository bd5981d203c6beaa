//! Each topology's console and functions, through any node: requests go on to its first worker.

use std::pin::pin;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, Query, Request};
use axum::http::StatusCode;
use axum::http::header::{ALLOW, CONTENT_TYPE, RETRY_AFTER};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, get};
use rainband_cluster::model::{ClusterView, TopologyView};
use serde::Deserialize;
use tokio::time::{Instant, sleep_until, timeout, timeout_at};

use super::{AtNode, Node, Refused, Routes, out_of_touch, pages, unavailable, unknown_topology};
use crate::api::queries::{LONGEST_CALL, Patience, read_argument, timed_out};
use crate::link::{Link, Question, encoded};
use crate::settings::CLIENT_TIMEOUT;

/// How long a call without a timeout waits for its topology to be up.
const USUAL_WAIT: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_millis(25);
/// A worker says best why a call has timed out, so it gets this much longer.
const GRACE: Duration = Duration::from_millis(500);

pub(super) fn routes() -> Routes {
    // The pages' addresses are relative, and need the slash.
    let to_slash =
        async |name: Path<String>| Redirect::temporary(&format!("./{}/", encoded(&name)));
    // They come from here, so that they load while the topology is down, and say so.
    let page = async |Path((_, file)): Path<(String, String)>| pages::file(&file);
    let calls = ["/drpc/{function}", "/drpc/{function}/{argument}"];
    let calls = calls.into_iter().fold(Routes::new(), |routes, path| {
        routes
            .route(path, any(call))
            .route(&format!("/topologies/{{name}}{path}"), any(call))
    });
    calls
        .route("/topologies/{name}", get(to_slash))
        .route(
            "/topologies/{name}/",
            get(async || pages::file("index.html")),
        )
        .route("/topologies/{name}/pages/{file}", get(page))
        .route("/topologies/{name}/{*route}", any(pass_on))
}

/// A path without `/topologies/NAME`.
pub(super) fn console_route(path: &str) -> &str {
    match path.strip_prefix("/topologies/") {
        Some(named) => named.find('/').map_or("/", |slash| &named[slash..]),
        None => path,
    }
}

async fn pass_on(
    node: AtNode,
    Path((name, _)): Path<(String, String)>,
    request: Request,
) -> Result<Response, Refused> {
    let query = request.uri().query().map(|query| format!("?{query}"));
    let mut question = question(request).await?;
    question.route.extend(query);
    let Some(url) = node.cluster.console_of(&name) else {
        let view = node.cluster.view();
        let topology = find(&view, |it| it.name == name, || unknown_topology(&name))?;
        return Err(unavailable(down(topology)));
    };
    let link = node.workers.link(&url).await;
    let link = link.map_err(|cause| {
        unavailable(format!(
            "the first worker of `{name}` does not answer: {cause}"
        ))
    })?;
    let answer = timeout(CLIENT_TIMEOUT, node.exchange(&name, url, link, question));
    (answer.await).map_err(|_| {
        timed_out(format!(
            "the first worker of `{name}` has not answered in time"
        ))
    })?
}

#[derive(Deserialize)]
struct Callee {
    /// Of the topology, if the path has it.
    name: Option<String>,
    function: String,
}

/// A call is sent at most once, and only while its caller waits.
async fn call(
    node: AtNode,
    Path(callee): Path<Callee>,
    Query(patience): Query<Patience>,
    request: Request,
) -> Result<Response, Refused> {
    let limit = patience.limit()?;
    let mut question = question(request).await?;
    let deadline = Instant::now() + limit.unwrap_or(USUAL_WAIT);
    let (name, url, link) = node.wait_for(&callee, deadline).await?;
    let left = limit.map(|_| deadline.saturating_duration_since(Instant::now()));
    (question.route).extend(left.map(|left| format!("?timeout={}", left.as_secs_f64())));
    let answer = node.exchange(&name, url, link, question);
    let answer = timeout(left.unwrap_or(LONGEST_CALL) + GRACE, answer).await;
    answer.map_err(|_| timed_out("the call has timed out"))?
}

/// The request as the worker is to get it, but for its query.
async fn question(request: Request) -> Result<Question, Refused> {
    let (mut head, body) = request.into_parts();
    Ok(Question {
        method: head.method,
        route: console_route(head.uri.path()).into(),
        content_type: head.headers.remove(CONTENT_TYPE),
        body: read_argument(body).await?,
    })
}

fn find(
    view: &ClusterView,
    is_it: impl Fn(&TopologyView) -> bool,
    unknown: impl FnOnce() -> Refused,
) -> Result<&TopologyView, Refused> {
    let found = view.topologies.iter().find(|it| is_it(it));
    found.ok_or_else(|| {
        if view.is_current {
            unknown()
        } else {
            out_of_touch()
        }
    })
}

/// It leaves out the topology's trouble, as some routes need no token.
fn down(topology: &TopologyView) -> String {
    let status = format!("{:?}", topology.status).to_lowercase();
    format!(
        "the first worker of `{}` is not up, and the topology's status is `{status}`",
        topology.name
    )
}

impl Callee {
    fn topology<'a>(&self, view: &'a ClusterView) -> Result<&'a TopologyView, Refused> {
        let has_it = |topology: &TopologyView| {
            topology.functions.contains(&self.function)
                && self.name.as_ref().is_none_or(|name| *name == topology.name)
        };
        find(view, has_it, || {
            let cause = format!("there is no function `{}`", self.function);
            Refused::new(StatusCode::NOT_FOUND, cause)
        })
    }
}

impl Node {
    /// The name of the function's topology, the address of its console, and a connection to that.
    async fn wait_for(
        &self,
        callee: &Callee,
        deadline: Instant,
    ) -> Result<(String, String, Link), Refused> {
        loop {
            let view = self.cluster.view();
            let topology = callee.topology(&view)?;
            if let Some(url) = self.cluster.console_of(&topology.name)
                && let Ok(Ok(link)) = timeout_at(deadline, self.workers.link(&url)).await
            {
                return Ok((topology.name.clone(), url, link));
            }
            sleep_until(deadline.min(Instant::now() + LOOK_EVERY)).await;
            if Instant::now() >= deadline {
                return Err(timed_out(format!(
                    "the call has timed out, as {}",
                    down(topology)
                )));
            }
        }
    }

    async fn exchange(
        &self,
        name: &str,
        url: String,
        mut link: Link,
        question: Question,
    ) -> Result<Response, Refused> {
        let lost = |cause: &dyn std::fmt::Display| {
            let cause =
                format!("the first worker of `{name}` was lost before it answered: {cause}");
            Refused::named(StatusCode::SERVICE_UNAVAILABLE, "SERVER_SHUTDOWN", cause)
        };
        let (mut head, body) = {
            let mut asking = pin!(link.ask(question));
            // A machine that is gone closes no connection.
            loop {
                match timeout(LOOK_EVERY, &mut asking).await {
                    Ok(answer) => break answer.map_err(|cause| lost(&cause))?.into_parts(),
                    Err(_) if self.cluster.console_of(name).is_some_and(|now| now != url) => {
                        return Err(lost(&"another has taken its place"));
                    }
                    Err(_) => {}
                }
            }
        };
        self.workers.keep(url, link);
        let mut answer = (head.status, Body::from(body)).into_response();
        for name in [CONTENT_TYPE, ALLOW, RETRY_AFTER] {
            let value = head.headers.remove(&name);
            answer
                .headers_mut()
                .extend(value.map(|value| (name, value)));
        }
        Ok(answer)
    }
}
