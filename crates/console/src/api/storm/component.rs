//! Storm's page of a component.

use std::time::SystemTime;

use axum::Json;
use axum::extract::{Path, Query, State};
use rainband_core::{Role, Time};
use serde_json::{Value, json};
use utoipa_axum::routes;

use super::{
    Asked, Done, Refused, Routes, Run, Storm, WINDOWS, WORKER_PORT, Window, encoded, host, join,
    zeros,
};
use crate::model::Refusal;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(storm_component))
}

/// Storm's component page
///
/// The figures of its executors and inputs are those of all time, whatever the window.
#[utoipa::path(get, path = "/api/v1/topology/{id}/component/{name}", tag = "storm", params(Asked), responses((status = OK, body = Object), (status = "4XX", body = Refusal)))]
async fn storm_component(
    State(run): State<Run>,
    Path((id, name)): Path<(String, String)>,
    Query(asked): Query<Asked>,
) -> Result<Json<Value>, Refused> {
    let storm = Storm::with_id(&run, &id)?;
    Ok(Json(
        storm.component(storm.latest.find(&name)?, asked.window()?),
    ))
}

impl Storm<'_> {
    fn component(&self, at: usize, window: Window) -> Value {
        let (node, done) = (
            &self.latest.seen.components[at].node,
            self.done([at], window),
        );
        let default = json!({ "stream": "default" });
        let own = match node.role {
            Role::Spout => json!({
                "componentType": "spout",
                "spoutSummary": WINDOWS.map(|window| {
                    let done = self.done([at], window);
                    join([window.fields(), done.counts(), json!({ "completeLatency": done.latency(), "lastError": "" })])
                }),
                "outputStats": [join([default, done.of_spout()])],
                "executorStats": self.executors(at, Done::of_spout),
            }),
            Role::Bolt => json!({
                "componentType": "bolt",
                "boltStats": WINDOWS.map(|window| join([window.fields(), self.done([at], window).of_bolt()])),
                "inputStats": self.inputs(at),
                "outputStats": [join([default, done.counts()])],
                "executorStats": self.executors(at, Done::of_bolt),
            }),
        };
        let common = json!({
            "id": node.name, "encodedId": encoded(&node.name), "name": self.latest.status.name, "user": null,
            "topologyId": self.id(), "encodedTopologyId": encoded(&self.id()), "topologyStatus": self.status(),
            "window": window.name(), "windowHint": window.pretty(), "debug": false, "samplingPct": 10.0,
            "schedulerDisplayResource": false, "profilingAndDebuggingCapable": false, "profileActionEnabled": false,
            "profilerActive": [], "componentErrors": self.errors(at),
        });
        join([own, common, self.size(at)])
    }

    pub(super) fn size(&self, at: usize) -> Value {
        let tasks = self.latest.status.components[at].tasks;
        let requested = zeros(&["requestedMemOnHeap", "requestedMemOffHeap", "requestedCpu"]);
        join([json!({ "executors": tasks, "tasks": tasks }), requested])
    }

    /// The oldest first.
    pub(super) fn errors(&self, at: usize) -> Vec<Value> {
        let mut errors = Vec::from_iter(
            self.latest.seen.components[at]
                .tasks
                .iter()
                .flat_map(|task| &task.errors),
        );
        errors.sort_by_key(|error| error.time);
        let (host, now) = (host(), SystemTime::now());
        Vec::from_iter(errors.into_iter().map(|error| {
            json!({
                "error": error.cause, "errorHost": host, "errorPort": WORKER_PORT, "errorWorkerLogLink": "",
                "errorTime": Time::from(error.time).0 / 1000,
                "errorLapsedSecs": now.duration_since(error.time).unwrap_or_default().as_secs(),
            })
        }))
    }

    /// Acks and fails are not counted by input, so each has its share of them.
    fn inputs(&self, at: usize) -> Value {
        let (view, all) = (
            &self.latest.seen.components[at],
            self.done([at], Window(None)),
        );
        let inputs = view
            .node
            .inputs
            .iter()
            .enumerate()
            .filter(|(_, input)| input.grouping != "query");
        Value::from_iter(inputs.map(|(index, input)| {
            let executed: u64 = view.tasks.iter().filter_map(|task| task.received.get(index)).sum();
            let [acked, failed] = [all.acked, all.failed].map(|count| share(count, executed, all.executed));
            let own = json!({ "component": input.from, "encodedComponentId": encoded(&input.from), "stream": input.stream });
            join([own, Done { executed, acked, failed, ..all }.of_bolt()])
        }))
    }

    /// Tasks are numbered from 1, through all components.
    fn executors(&self, at: usize, show: fn(Done) -> Value) -> Value {
        let (components, all, host) = (
            &self.latest.seen.components,
            self.done([at], Window(None)),
            host(),
        );
        let first = 1 + components[..at]
            .iter()
            .map(|it| it.node.tasks)
            .sum::<usize>();
        Value::from_iter((first..).zip(&components[at].tasks).map(|(number, task)| {
            let (id, counts) = (format!("[{number}-{number}]"), task.counts);
            let done = Done {
                emitted: counts.emitted,
                transferred: share(all.transferred, counts.emitted, all.emitted),
                acked: counts.acked,
                failed: counts.failed,
                executed: counts.executed,
                busy: task.busy.as_secs_f64() / self.latest.status.uptime.max(1.0),
                ..all
            };
            let own = json!({ "id": id, "encodedId": encoded(&id), "host": host, "port": WORKER_PORT, "workerLogLink": "" });
            join([own, self.uptime(), show(done)])
        }))
    }
}

fn share(count: u64, part: u64, whole: u64) -> u64 {
    (u128::from(count) * u128::from(part) / u128::from(whole.max(1))) as u64
}
