//! What all commands have in common, and the small ones.

use std::io::Read;
use std::process::Stdio;

use serde_json::json;

use crate::rig::{Project, Ran};

const COPY: &str = "{sources: {in: {files: in.txt}}, sinks: {out: {stdout: lines}}}";

#[test]
fn results_go_to_standard_output_and_the_summary_does_not() {
    let project = Project::of(COPY);
    project.write("in.txt", "a\nb\n");
    assert_eq!(project.ok("run").says("dead letters: 0").stdout, "a\nb\n");
    let ran = project.ok("run --json");
    let last: serde_json::Value =
        serde_json::from_str(ran.stdout.strip_prefix("a\nb\n").unwrap()).unwrap();
    assert_eq!(
        (
            &last["summary"]["components"][1]["counts"]["executed"],
            &last["stopped"]
        ),
        (&json!(2), &json!(false))
    );
}

#[test]
fn exit_codes_tell_bad_usage_from_failure() {
    let project = Project::of(COPY);
    project
        .rainband("run")
        .ends_with(1)
        .says("cannot read in.txt");
    for line in [
        "",
        "rn",
        "run --for soon",
        "run absent.yaml",
        "run --adopt nobody",
        "state inspect",
        "test",
    ] {
        assert_eq!(project.rainband(line).ends_with(2).stdout, "");
    }
    Project::new()
        .rainband("run")
        .ends_with(2)
        .says("rainband new");
    let refused = project
        .rainband("run --json --stat x")
        .ends_with(2)
        .json()
        .remove(0);
    assert_eq!(
        refused["error"]["message"],
        "unexpected argument '--stat' found"
    );
    project
        .rainband("dead-letters replay --line 9")
        .ends_with(2);
    project.edit("stdout", "stdot");
    let error = json!({"message": "there is no key `stdot`; did you mean `stdout`?", "file": "topology.yaml", "line": 1, "column": 48});
    assert_eq!(
        project.rainband("validate --json").ends_with(2).json(),
        [json!({"error": error})]
    );
}

#[test]
fn a_run_for_a_time_stops_cleanly_and_the_next_goes_on() {
    let project = Project::of(&COPY.replace("files", "follow"));
    let mut printed = String::new();
    for line in ["a\n", "b\n"] {
        project.append("in.txt", line);
        while !printed.ends_with(line) {
            printed += &project
                .ok("run --for 300ms")
                .says("the next run goes on")
                .stdout;
        }
    }
    assert_eq!(printed, "a\nb\n");
}

#[test]
fn standard_input_is_a_source() {
    let project = Project::of(&COPY.replace("in.txt", "'-'"));
    project.write("in.txt", "a\nb\n");
    let input = std::fs::File::open(project.path("in.txt")).unwrap();
    assert_eq!(
        Ran::of(project.command("run").stdin(input))
            .ends_with(0)
            .stdout,
        "a\nb\n"
    );
}

#[test]
fn a_reader_that_has_had_enough_is_no_failure() {
    let project = Project::of(COPY);
    let mut child = project
        .command("completions zsh")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_graph_and_the_completions_need_no_secrets_and_no_input() {
    let project = Project::of(
        "{sources: {in: {files: absent}}, sinks: {out: {postgres: {url: '${UNSET_URL}', table: t}}}}",
    );
    assert_eq!(
        project.ok("graph").stdout,
        "flowchart LR\n    n0([\"in\"])\n    n1[(\"out\")]\n    n0 --> n1\n"
    );
    assert!(
        project
            .ok("graph --format dot")
            .stdout
            .starts_with("digraph {")
    );
    assert!(
        project
            .ok("completions fish")
            .stdout
            .contains("dead-letters")
    );
    project
        .rainband("validate")
        .ends_with(2)
        .says("UNSET_URL is not set");
}

#[test]
fn a_failed_test_shows_what_is_missing_and_what_is_extra() {
    let project = Project::of(
        "
sources: {in: {kafka: {brokers: 'localhost:1', topics: t}}}
steps: {who: {look_up: {by: id, sqlite: {path: absent.db, table: users, columns: name}}}}
sinks: {out: {files: absent/out}}",
    );
    let case = |name, expected| {
        let tables = "{who: [{key: 1, value: {name: ann}}]}";
        format!(
            "{name}: {{input: {{in: [{{id: 1}}, '{{\"id\": 2}}']}}, tables: {tables}, output: {{out: [{expected}, {{id: 2, name: null}}]}}}}\n"
        )
    };
    project.write(
        "topology.test.yaml",
        case("good", "{id: 1, name: ann}") + &case("bad", "{id: 1, name: bo}"),
    );
    let said = project.rainband("test").ends_with(1).stdout;
    let problems = "       `out` did not get {\"id\":1,\"name\":\"bo\"}\n       `out` also got {\"id\":1,\"name\":\"ann\"}";
    assert_eq!(
        said,
        format!("ok     good\nFAILED bad\n{problems}\n1 passed, 1 failed\n")
    );
    assert_eq!(
        project
            .ok("test topology.test.yaml --only good --json")
            .json()[0]["passed"],
        1
    );
    assert_eq!(project.path("").read_dir().unwrap().count(), 2);
    project.write("topology.test.yaml", "a: {input: {inn: []}, output: {}}");
    project
        .rainband("test")
        .ends_with(2)
        .says("topology.test.yaml:1:13: there is no source `inn`; did you mean `in`?");
}
