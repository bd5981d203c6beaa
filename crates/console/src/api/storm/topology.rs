//! Storm's pages of a topology.

use axum::Json;
use axum::extract::{Path, Query, State};
use rainband_core::Role;
use serde_json::{Value, json};
use utoipa_axum::routes;

use super::{
    Asked, Refused, Routes, Run, Storm, WINDOWS, WORKER_PORT, Window, decimal, encoded, host, join,
    zeros,
};
use crate::model::Refusal;

/// Of a `lastError`.
const ERROR_CHARACTERS: usize = 200;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(storm_topologies))
        .routes(routes!(storm_topology))
        .routes(routes!(storm_metrics))
        .routes(routes!(storm_lag))
        .routes(routes!(storm_workers))
}

/// Storm's topology summary
#[utoipa::path(get, path = "/api/v1/topology/summary", tag = "storm", responses((status = OK, body = Object)))]
async fn storm_topologies(State(run): State<Run>) -> Json<Value> {
    Json(json!({ "topologies": [Storm::of(&run).summary()], "schedulerDisplayResource": false }))
}

/// Storm's topology page
#[utoipa::path(get, path = "/api/v1/topology/{id}", tag = "storm", params(Asked), responses((status = OK, body = Object), (status = "4XX", body = Refusal)))]
async fn storm_topology(
    State(run): State<Run>,
    Path(id): Path<String>,
    Query(asked): Query<Asked>,
) -> Result<Json<Value>, Refused> {
    Ok(Json(Storm::with_id(&run, &id)?.page(asked.window()?)))
}

/// The same as the topology page, as in Storm 2.8
#[utoipa::path(get, path = "/api/v1/topology/{id}/metrics", tag = "storm", params(Asked), responses((status = OK, body = Object), (status = "4XX", body = Refusal)))]
async fn storm_metrics(
    run: State<Run>,
    Path(id): Path<String>,
    asked: Query<Asked>,
) -> Result<Json<Value>, Refused> {
    storm_topology(run, Path(id), asked).await
}

/// Storm's page of lags, with all of a source's under one topic and partition
#[utoipa::path(get, path = "/api/v1/topology/{id}/lag", tag = "storm", responses((status = OK, body = Object), (status = NOT_FOUND, body = Refusal)))]
async fn storm_lag(State(run): State<Run>, Path(id): Path<String>) -> Result<Json<Value>, Refused> {
    let storm = Storm::with_id(&run, &id)?;
    let lags = storm
        .latest
        .status
        .components
        .iter()
        .filter_map(|component| {
            let (name, lag) = (
                &*component.name,
                component.lag.as_ref().filter(|lag| lag.unit == "records")?,
            );
            let result = json!({ name: { "0": { "lag": lag.amount } } });
            Some((
                name,
                json!({ "spoutId": name, "spoutType": "KAFKA", "spoutLagResult": result }),
            ))
        });
    Ok(Json(lags.collect()))
}

/// Storm's list of a topology's workers
#[utoipa::path(get, path = "/api/v1/topology-workers/{id}", tag = "storm", responses((status = OK, body = Object), (status = NOT_FOUND, body = Refusal)))]
async fn storm_workers(
    State(run): State<Run>,
    Path(id): Path<String>,
) -> Result<Json<Value>, Refused> {
    Storm::with_id(&run, &id)?;
    Ok(Json(
        json!({ "hostPortList": [{ "host": host(), "port": WORKER_PORT }] }),
    ))
}

impl Storm<'_> {
    fn summary(&self) -> Value {
        let own = json!({
            "id": self.id(), "encodedId": encoded(&self.id()), "name": self.latest.status.name, "owner": "",
            "status": self.status(), "stormVersion": self.latest.status.version, "topologyVersion": null,
            "tasksTotal": self.tasks(), "executorsTotal": self.tasks(), "workersTotal": 1, "replicationCount": 1,
            "schedulerInfo": null, "requestedGenericResources": "", "assignedGenericResources": "",
        });
        let requested = zeros(&[
            "requestedMemOnHeap",
            "requestedMemOffHeap",
            "requestedTotalMem",
            "requestedCpu",
        ]);
        let assigned = zeros(&[
            "assignedMemOnHeap",
            "assignedMemOffHeap",
            "assignedTotalMem",
            "assignedCpu",
        ]);
        join([own, self.uptime(), requested, assigned])
    }

    fn page(&self, window: Window) -> Value {
        let components = &self.latest.seen.components;
        let of_role =
            |role| (0..components.len()).filter(move |&at| components[at].node.role == role);
        let stats = WINDOWS.map(|window| {
            let all = self.done(0..components.len(), window);
            let moved = json!({ "emitted": all.emitted, "transferred": all.transferred });
            join([
                window.fields(),
                self.done(of_role(Role::Spout), window).of_spout(),
                moved,
            ])
        });
        let worker = json!({
            "supervisorId": host(), "host": host(), "port": WORKER_PORT, "owner": "", "workerLogLink": "",
            "topologyId": self.id(), "topologyName": self.latest.status.name, "executorsTotal": self.tasks(),
            "componentNumTasks": Value::from_iter(components.iter().map(|it| (&*it.node.name, it.node.tasks))),
        });
        let assigned = zeros(&["assignedMemOnHeap", "assignedMemOffHeap", "assignedCpu"]);
        let own = json!({
            "user": null, "window": window.name(), "windowHint": window.pretty(), "debug": false, "samplingPct": 10.0,
            "msgTimeout": self.latest.seen.timeout.as_secs(), "configuration": self.configuration(),
            "visualizationTable": [], "schedulerDisplayResource": false, "topologyStats": stats,
            "workers": [join([worker, self.uptime(), assigned])],
            "spouts": Value::from_iter(of_role(Role::Spout).map(|at| self.row(at, window))),
            "bolts": Value::from_iter(of_role(Role::Bolt).map(|at| self.row(at, window))),
        });
        join([self.summary(), own])
    }

    fn row(&self, at: usize, window: Window) -> Value {
        let (node, done) = (
            &self.latest.seen.components[at].node,
            self.done([at], window),
        );
        let (name, capacity) = (&node.name, decimal(self.done([at], WINDOWS[0]).busy));
        let own = match node.role {
            Role::Spout => join([
                done.of_spout(),
                json!({ "spoutId": name, "encodedSpoutId": encoded(name) }),
            ]),
            Role::Bolt => join([
                done.of_bolt(),
                json!({ "boltId": name, "encodedBoltId": encoded(name), "capacity": capacity }),
            ]),
        };
        let none = json!({
            "error": "", "errorHost": "", "errorPort": null, "errorWorkerLogLink": "", "errorTime": null, "errorLapsedSecs": null,
        });
        let mut last = self.errors(at).pop().unwrap_or(none);
        let error = last
            .as_object_mut()
            .and_then(|last| last.remove("error"))
            .unwrap_or_default();
        last["lastError"] = String::from_iter(
            error
                .as_str()
                .unwrap_or_default()
                .chars()
                .take(ERROR_CHARACTERS),
        )
        .into();
        join([own, last, self.size(at)])
    }
}
