//! The example files and those in the manual, and the schema against them.

use std::collections::{BTreeMap, HashSet};
use std::fs;

use rainband_yaml::Document;
use serde_json::Value;

use crate::rig::{Project, checkout};

const EXAMPLES: [&str; 3] = ["access-log", "http-events", "kafka-window"];

fn whole_files_in_the_manual() -> Vec<String> {
    let pages = ["README.md", "docs/topology-files.md"]
        .map(|page| fs::read_to_string(checkout().join(page)).unwrap());
    let blocks = pages
        .iter()
        .flat_map(|page| page.split("```yaml\n").skip(1));
    let blocks = blocks.map(|block| block.split_once("```").unwrap().0.to_owned());
    blocks
        .filter(|block| block.contains("sources:") && block.contains("sinks:"))
        .collect()
}

#[test]
fn each_example_passes_its_tests() {
    for name in EXAMPLES {
        let (project, file) = (
            Project::new(),
            checkout().join(format!("examples/topologies/{name}.yaml")),
        );
        crate::rig::Ran::of(project.command("test").arg(file)).ends_with(0);
    }
}

#[test]
fn the_schema_takes_every_good_file_and_finds_a_wrong_key() {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler
        .add_resource(
            "urn:topology",
            Project::new().ok("schema --json").json().remove(0),
        )
        .unwrap();
    let schema = compiler.compile("urn:topology", &mut schemas).unwrap();
    let check = |text: &str| {
        let json: Value = Document::new("", text).parse().unwrap();
        schemas
            .validate(&json, schema)
            .map_err(|error| format!("{error:#}"))
    };
    let in_manual = whole_files_in_the_manual();
    assert!(in_manual.len() >= 2);
    for text in EXAMPLES
        .map(|name| Project::of_example(name).read("topology.yaml"))
        .into_iter()
        .chain(in_manual)
    {
        Project::of(&text).ok("graph");
        assert_eq!(check(&text), Ok(()));
        assert!(check(&text.replace("sinks:", "sinks:\n  extra: {stdout: {colums: a}}")).is_err());
    }
    let two_kinds = "{sources: {a: {files: a, follow: b}}, sinks: {b: {discard: }}}";
    assert!(check(two_kinds).is_err() && check(&two_kinds.replace(", follow: b", "")).is_ok());
}

#[test]
#[ignore = "needs the real data"]
fn real_log_in_two_runs_gives_the_hours_of_a_plain_count() {
    let data = std::env::var("RAINBAND_DATA").unwrap();
    let log = fs::read_to_string(format!("{data}/weblogs/apache-combined.log")).unwrap();
    let mut hours = BTreeMap::<_, (u64, HashSet<_>, u64)>::new();
    for line in log.lines() {
        let words = Vec::from_iter(line.split(' '));
        let path = words[6].split('?').next().unwrap();
        let assets = [
            "css", "gif", "ico", "jpg", "jpeg", "js", "png", "svg", "woff", "woff2",
        ];
        if !path
            .rsplit_once('.')
            .is_some_and(|(_, kind)| assets.contains(&kind))
        {
            let start = format!("2015-05-{}T{}:00:00Z", &words[3][1..3], &words[3][13..15]);
            let (requests, clients, bytes) = hours.entry((start, words[8])).or_default();
            clients.insert(words[0]);
            (*requests, *bytes) = (*requests + 1, *bytes + words[9].parse().unwrap_or(0));
        }
    }
    let project = Project::of_example("access-log");
    let (first, second) = log.split_at(log.match_indices('\n').nth(2600).unwrap().0 + 1);
    for part in [first, second] {
        project.append("access.log", part);
        project.ok("run").says("dead letters: 0");
    }
    let rows = hours.iter().map(|((start, status), (n, clients, bytes))| {
        format!("{start}|{status}|{n}|{}|{bytes}", clients.len())
    });
    assert_eq!(
        project.sqlite("traffic.db", "SELECT * FROM hourly ORDER BY 1, 2"),
        Vec::from_iter(rows)
    );
}
