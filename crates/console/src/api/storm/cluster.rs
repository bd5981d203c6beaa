//! Storm's summaries of a cluster.

use axum::Json;
use axum::extract::State;
use serde_json::{Value, json};
use utoipa_axum::routes;

use super::{Routes, Run, Storm, host, join, zeros};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(storm_cluster))
        .routes(routes!(storm_configuration))
        .routes(routes!(storm_nimbus))
        .routes(routes!(storm_supervisors))
        .routes(routes!(storm_history))
}

/// Storm's cluster summary
#[utoipa::path(get, path = "/api/v1/cluster/summary", tag = "storm", responses((status = OK, body = Object)))]
async fn storm_cluster(State(run): State<Run>) -> Json<Value> {
    let storm = Storm::of(&run);
    let status = &storm.latest.status;
    let own = json!({
        "user": null, "stormVersion": status.version, "stormVersionInfo": { "version": status.version },
        "supervisors": 1, "topologies": 1, "slotsUsed": 1, "slotsTotal": 1, "slotsFree": 0,
        "tasksTotal": storm.tasks(), "executorsTotal": storm.tasks(), "totalCpu": 100.0 * status.threads as f64,
        "memAssignedPercentUtil": "0.0", "cpuAssignedPercentUtil": "0.0", "availGenerics": "", "totalGenerics": "",
        "schedulerDisplayResource": false,
    });
    Json(join([
        own,
        zeros(&[
            "totalMem",
            "availMem",
            "availCpu",
            "fragmentedMem",
            "fragmentedCpu",
        ]),
    ]))
}

/// Those of Storm's settings that have a meaning here
#[utoipa::path(get, path = "/api/v1/cluster/configuration", tag = "storm", responses((status = OK, body = Object)))]
async fn storm_configuration(State(run): State<Run>) -> Json<Value> {
    Json(Storm::of(&run).configuration())
}

/// Storm's Nimbus summary
#[utoipa::path(get, path = "/api/v1/nimbus/summary", tag = "storm", responses((status = OK, body = Object)))]
async fn storm_nimbus(State(run): State<Run>) -> Json<Value> {
    let storm = Storm::of(&run);
    let uptime = storm.uptime();
    Json(json!({ "nimbuses": [{
        "host": host(), "port": 6627, "status": "Leader", "version": storm.latest.status.version,
        "nimbusUpTime": uptime["uptime"], "nimbusUpTimeSeconds": uptime["uptimeSeconds"], "nimbusLogLink": "",
    }]}))
}

/// Storm's supervisor summary
#[utoipa::path(get, path = "/api/v1/supervisor/summary", tag = "storm", responses((status = OK, body = Object)))]
async fn storm_supervisors(State(run): State<Run>) -> Json<Value> {
    let storm = Storm::of(&run);
    let status = &storm.latest.status;
    let own = json!({
        "id": host(), "host": host(), "version": status.version, "logLink": "", "blacklisted": false,
        "slotsTotal": 1, "slotsUsed": 1, "slotsFree": 0, "totalCpu": 100.0 * status.threads as f64,
    });
    let resources = zeros(&["totalMem", "usedMem", "usedCpu", "availMem", "availCpu"]);
    Json(
        json!({ "supervisors": [join([own, storm.uptime(), resources])], "schedulerDisplayResource": false }),
    )
}

/// Storm's history summary
#[utoipa::path(get, path = "/api/v1/history/summary", tag = "storm", responses((status = OK, body = Object)))]
async fn storm_history(State(run): State<Run>) -> Json<Value> {
    Json(json!({ "topo-history": [Storm::of(&run).id()] }))
}

impl Storm<'_> {
    pub(super) fn configuration(&self) -> Value {
        json!({
            "topology.name": self.latest.status.name,
            "topology.workers": 1,
            "topology.message.timeout.secs": self.latest.seen.timeout.as_secs(),
        })
    }
}
