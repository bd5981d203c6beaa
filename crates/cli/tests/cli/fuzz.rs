//! Mutants of what users write and feed in, read in this process.

use std::fs;

use rainband_core::Topology;
use rainband_core::testing::Rehearsal;
use rainband_flux::{Filters, Flux};
use rainband_fuzz::{Rng, garble, rounds};
use rainband_spec::{Secrets, TopologyFile};
use rainband_yaml::{Document, Mistake};
use serde_json::json;

use crate::rig::{Project, checkout};

const EXPRESSIONS: [&str; 10] = [
    "n * 2 + price / 4 - n % 3 - -n",
    "n >= 500 && name.startsWith('/api') || !(name in ['warn', 'error'])",
    "has(record.user) ? record.?user.?id.orValue(0) : record['n']",
    "timestamp(at).getHours('Europe/Berlin') + (timestamp(at) + duration('1h')).getFullYear()",
    "string(timestamp(at) - duration('90m')) + string(timestamp(at) - timestamp(at))",
    "name.substring(1, 2) + name.charAt(1) + string(name.indexOf('a', 1)) + name.split('/', 2)[1]",
    "user.tags.map(tag, tag.upperAscii()).filter(tag, tag.matches('(?i)^x{1,2}$')).slice(0, 1)",
    "[int(price * 1.0), uint(n), double('1.5'), math.round(price), math.bitShiftLeft(n, 3)]",
    "{'a': '%d %.2f'.format([n, price]), 'b': base64.encode(b'ab'), 'c': user.tags[1]}",
    "name.replace('a', 'b', 1).lastIndexOf('p', 3) + math.abs(n - 8) + [[1], [2]].flatten(1)[0]",
];

/// Each source's options, and a file for it.
const INPUTS: [(&str, &str); 5] = [
    (
        "parse: access_log, event_time: time",
        "192.0.2.1 - ann [17/May/2015:10:05:03 +0000] \"GET /a?b=1 HTTP/1.1\" 200 5 \"-\" \"a \\\"b\"\n\
         ::1 - - [2015-05-17T10:05:03+02:00] \"\\x16\\x03\" 400 -\n",
    ),
    (
        "parse: {format: csv, types: {n: int, price: float}}, event_time: at",
        "Sales\nsep=;\nn;price;at;note\r\n1; 2.5;2027-01-31T09:30:00Z;\"a;\"\"b\nc\"\n;;;\n",
    ),
    (
        "parse: json, event_time: {field: at, format: unix_seconds}",
        "{\"at\": 1800000000.5, \"a\": [1, {\"b\": \"\\u00e9\"}]}\n{\"at\": \"1800000000\"}\n",
    ),
    (
        "parse: json, event_time: {field: at, format: '%d.%m.%Y %H:%M', zone: Europe/Berlin}",
        "{\"at\": \"28.03.2027 02:30\"}\n{\"at\": \"31.12.9999 23:59\"}\n",
    ),
    (
        "parse: json, event_time: at",
        "\u{feff}{\"at\": 1800000000000}\r{\"at\": \"9999-12-30T22:00:00Z\"}",
    ),
];

fn build(text: &str) -> Result<Topology, Mistake> {
    let topology = Topology::new();
    TopologyFile::parse(Document::new("fuzz.yaml", text))?.build(&topology, Secrets::Unused)?;
    Ok(topology)
}

fn garble_text(text: &str, random: &mut Rng) -> String {
    String::from_utf8_lossy(&garble(text, random)).into()
}

fn sample(path: &str) -> String {
    fs::read_to_string(checkout().join(path)).unwrap()
}

/// Showing a mistake cuts its line, which can go wrong too.
fn is_accepted<T>(result: Result<T, Mistake>) -> bool {
    result.map_err(|mistake| mistake.to_string()).is_ok()
}

#[test]
fn fuzz_topology_files() {
    let samples = [
        "examples/topologies/access-log.yaml",
        "examples/topologies/http-events.yaml",
        "examples/topologies/kafka-window.yaml",
        "crates/cli/tests/cli/soak/topology.yaml",
        "crates/cli/tests/cli/fuzz/steps.yaml",
    ];
    let samples = samples.map(|path| {
        (sample(path).replace("${LISTEN}", "localhost:1"))
            .replace("${RECEIVER}", "localhost:2")
            .replace("${DATABASE_URL}", "postgres://localhost/events")
    });
    for text in &samples {
        build(text).map_err(|mistake| mistake.to_string()).unwrap();
    }
    rounds(30, |random| {
        let text = random.choice(&samples).unwrap();
        is_accepted(build(&garble_text(text, random)))
    });
}

#[test]
fn fuzz_flux_files() {
    let text = sample("crates/flux/tests/flux/both.yaml").replace("ENVIRONMENT", "{A: '${a[1]}'}");
    let project = Project::new();
    let filters = Filters {
        properties: Some(project.path("flux.properties")),
        environment: true,
    };
    let properties = "a = [1, 2]\n";
    let load = |text: &[u8], properties: &[u8]| {
        project.write("flux.yaml", text);
        project.write("flux.properties", properties);
        is_accepted(
            Flux::load(&project.path("flux.yaml"), &filters)
                .and_then(|flux| flux.add_to(&Topology::new())),
        )
    };
    assert!(load(text.as_bytes(), properties.as_bytes()));
    rounds(30, |random| match random.u8(..8) {
        0 => load(text.as_bytes(), &garble(properties, random)),
        _ => load(&garble(&*text, random), properties.as_bytes()),
    });
}

#[test]
fn fuzz_expressions() {
    let record = json!({"n": 7, "price": 1.5, "name": "/api/é", "at": "2027-01-31T09:30:00Z",
        "user": {"tags": ["x", "y"]}});
    let record = record.to_string();
    rounds(20, |random| {
        let expression = random.choice(EXPRESSIONS).unwrap();
        let text = json!({
            "sources": {"in": {"files": "unread", "parse": "json"}},
            "steps": {"step": {"set": {"x": garble_text(expression, random)}}},
            "sinks": {"out": {"stdout": "json"}},
        });
        let Ok(topology) = build(&text.to_string()) else {
            return false;
        };
        let mut rehearsal = Rehearsal::default();
        let mutants = (0..10).map(|_| garble_text(&record, random));
        let input = mutants.chain([record.clone()]).map(Into::into);
        rehearsal.input.insert("in".into(), input.collect());
        let outcome = rehearsal.run(topology).unwrap();
        for letter in outcome.dead_letters {
            assert!(!letter.cause.contains("panicked"), "{text}: {letter:?}");
        }
        !outcome.output["out"].is_empty()
    });
}

#[test]
fn fuzz_input_files() {
    rounds(10, |random| {
        let (options, text) = random.choice(INPUTS).unwrap();
        let project = Project::new();
        let mutants = Vec::from_iter((0..random.usize(1..100)).map(|_| garble(text, random)));
        project.write("input", mutants.concat());
        let topology = build(&format!(
            "sources: {{in: {{files: {:?}, {options}}}}}\n\
             steps: {{weeks: {{aggregate: {{window: {{calendar: week, zone: Asia/Tokyo}}, fields: {{n: count}}}}}}}}\n\
             sinks: {{out: {{discard: }}}}",
            project.path("input")
        ));
        let topology = topology.map_err(|mistake| mistake.to_string()).unwrap();
        (topology.dead_letters(project.path("letters"))).reject_limit(1.0);
        let error = topology.run().err().map(|error| error.to_string());
        let letters = fs::read_to_string(project.path("letters")).unwrap_or_default();
        for line in letters.lines().chain(error.as_deref()) {
            assert!(!line.contains("panicked"), "{line}");
        }
        error.is_none()
    });
}
