//! The API against its own document, Prometheus's format and Storm's shapes.

use rainband::console::model::{Health, Phase};
use rainband::{Failure, Guarantee};
use serde_json::{Value, json};

use crate::rig::{Rig, numbers};

const ODD_NAME: &str = "a \"b\"\\/\n雨";
const ODD_PATH: &str = "a%20%22b%22%5C%2F%0A%E9%9B%A8";

/// 200 numbers, of which one is rejected after its panics.
fn finished(guarantee: Guarantee) -> Rig {
    let rig = Rig::of(|t| {
        let checked = t
            .guarantee(guarantee)
            .source("numbers", numbers(200))
            .process(ODD_NAME, |&n, out| {
                assert!(n != 13, "unlucky");
                out.metrics().count("seen", 1);
                out.emit(n);
                Ok::<_, Failure>(())
            });
        checked
            .fields_with(|n| n % 3)
            .count("counts")
            .collect("out");
        t.function("f").reply();
    });
    let is_done = |totals: rainband::console::model::Tuples<u64>, rejected| {
        totals.executed == 199 && rejected == 1
    };
    rig.wait_for(|status| {
        is_done(
            status.components[3].figures.totals,
            status.components[1].figures.totals.rejected,
        )
    });
    rig
}

#[test]
fn every_route_answers_as_its_document_says() {
    let rig = finished(Guarantee::ExactlyOnce);
    rig.wait_for(|_| rig.get("/api/components/counts/state?key=1").status == 200);
    let document = rig.get("/api/openapi.json").json();
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler
        .add_resource("urn:console", document.clone())
        .unwrap();
    let paths = document["paths"].as_object().unwrap();
    assert!(paths.len() > 25);
    for (path, operation) in paths
        .iter()
        .filter_map(|(path, methods)| Some((path, methods.get("get")?)))
    {
        let declared = Vec::from_iter(
            operation["parameters"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|it| it["in"] == "path"),
        );
        assert_eq!(declared.len(), path.matches('{').count(), "{path}");
        let filled = [
            ("{name}", "counts"),
            ("{id}", "test"),
            ("{function}", "f"),
            ("{argument}", "x"),
        ];
        let answer = rig.get(
            &(filled
                .iter()
                .fold(path.clone(), |path, (from, to)| path.replace(from, to))
                + "?key=1&after=0"),
        );
        assert_eq!(answer.status, 200, "{path}: {}", answer.body);
        let kind = operation["responses"]["200"]["content"]
            .as_object()
            .unwrap()
            .keys()
            .next()
            .unwrap();
        assert!(
            answer.head.contains(&format!("content-type: {kind}")),
            "{path}"
        );
        if kind == "application/json" {
            let path = path
                .replace('/', "~1")
                .replace('{', "%7B")
                .replace('}', "%7D");
            let place = format!(
                "urn:console#/paths/{path}/get/responses/200/content/application~1json/schema"
            );
            let schema = compiler.compile(&place, &mut schemas).unwrap();
            schemas.validate(&answer.json(), schema).unwrap();
        }
    }
    for (line, refusal) in [
        ("GET /api/other", "404 NOT_FOUND"),
        ("GET /api/components/other", "404 NOT_FOUND"),
        ("GET /api/stop", "405 METHOD_NOT_ALLOWED"),
        ("GET /api/history?seconds=x", "400 BAD_REQUEST"),
        (
            "GET /api/components/numbers/sample?side=received",
            "400 BAD_REQUEST",
        ),
    ] {
        assert_eq!(rig.ask(line, &[]).refusal(), refusal);
    }
}

#[test]
fn a_run_is_steered_and_its_readiness_follows() {
    let rig = finished(Guarantee::ExactlyOnce);
    assert_eq!(
        rig.get(&format!("/api/components/{ODD_PATH}")).json()["component"]["name"],
        ODD_NAME
    );
    for (action, phase, ready) in [
        ("deactivate", Phase::Inactive, 503),
        ("activate", Phase::Active, 200),
    ] {
        assert_eq!(rig.post(&format!("/api/{action}"), "").status, 204);
        assert_eq!(
            (rig.status().phase, rig.get("/readyz").status),
            (phase, ready)
        );
    }
    rig.wait_for(|status| status.health == Health::Healthy && status.findings.is_empty());
    rig.post("/api/stop", "");
    rig.wait_for(|status| status.phase == Phase::Finished);
}

#[test]
fn metrics_have_each_family_once_and_names_as_text() {
    let rig = finished(Guarantee::AtLeastOnce);
    let text = rig.get("/metrics").body;
    let (mut family, mut families) = ("", Vec::new());
    for line in text.lines() {
        match line.strip_prefix("# TYPE ") {
            Some(declared) => family = families.push_mut(declared.split(' ').next().unwrap()),
            None if line.starts_with("# HELP ") => {}
            None => {
                assert!(
                    line.starts_with(&format!("{family}{{topology=\"test\"")),
                    "{line}"
                );
                line.rsplit(' ').next().unwrap().parse::<f64>().unwrap();
            }
        }
    }
    assert!(families.is_sorted_by(|a, b| a < b));
    let odd = r#"{topology="test",component="a \"b\"\\/\n雨""#;
    for line in [
        format!("rainband_panics_total{odd},task=\"0\"}} 3\n"),
        format!("rainband_own_total{odd},name=\"seen\"}} 199\n"),
    ] {
        assert!(text.contains(&line), "{line} is not in {text}");
    }
}

#[test]
fn storms_routes_have_storms_fields_and_types() {
    let rig = finished(Guarantee::AtLeastOnce);
    rig.wait_for(|status| status.components[0].figures.totals.acked == 200);
    rig.wait_for(|status| {
        status.components[0]
            .lag
            .as_ref()
            .is_some_and(|lag| lag.amount == 0)
    });
    let get = |route: &str| rig.get(&format!("/api/v1/{route}")).json();
    let only = |value: &Value, names: &str| {
        Value::from_iter(names.split(' ').map(|name| value[name].clone()))
    };
    assert_eq!(
        only(&get("cluster/summary"), "supervisors topologies tasksTotal"),
        json!([1, 1, 10])
    );
    assert_eq!(get("nimbus/summary")["nimbuses"][0]["status"], "Leader");
    let summary = &get("topology/summary")["topologies"][0];
    assert_eq!(
        only(summary, "name status workersTotal"),
        json!(["test", "ACTIVE", 1])
    );
    assert!(summary["uptime"].as_str().unwrap().ends_with('s'));

    let id = summary["id"].as_str().unwrap();
    let page = get(&format!("topology/{id}?window=600&sys=false"));
    assert_eq!(
        only(&page, "window windowHint msgTimeout"),
        json!(["600", "10m 0s", 30])
    );
    let windows = page["topologyStats"]
        .as_array()
        .unwrap()
        .iter()
        .map(|stats| only(stats, "window windowPretty acked failed"));
    assert_eq!(
        Value::from_iter(windows),
        json!([
            ["600", "10m 0s", 200, 0],
            ["10800", "3h 0m 0s", 200, 0],
            ["86400", "1d 0h 0m 0s", 200, 0],
            [":all-time", "All time", 200, 0]
        ])
    );
    let (spout, bolt) = (&page["spouts"][0], &page["bolts"][0]);
    assert_eq!(
        only(
            spout,
            "spoutId emitted transferred acked lastError errorTime"
        ),
        json!(["numbers", 200, 200, 200, "", null])
    );
    assert_eq!(
        only(bolt, "boltId encodedBoltId executed emitted lastError"),
        json!([ODD_NAME, ODD_PATH, 200, 199, "panicked: unlucky"])
    );
    for decimal in [
        &spout["completeLatency"],
        &bolt["capacity"],
        &bolt["executeLatency"],
        &bolt["processLatency"],
    ] {
        assert_eq!(
            decimal.as_str().unwrap().split_once('.').unwrap().1.len(),
            3
        );
    }
    let counts = get(&format!("topology/{id}/component/counts"));
    assert_eq!(
        only(&counts["inputStats"][0], "component stream executed acked"),
        json!([ODD_NAME, "default", 199, 199])
    );
    assert_eq!(counts["executorStats"][1]["id"], "[6-6]");
    assert_eq!(
        get(&format!("topology/{id}/lag"))["numbers"]["spoutLagResult"]["numbers"]["0"]["lag"],
        0
    );
    assert_eq!(rig.get("/api/v1/topology/other-1-2").status, 404);
    assert_eq!(
        rig.post(&format!("/api/v1/topology/{id}/kill/0"), "")
            .status,
        404
    );
}
