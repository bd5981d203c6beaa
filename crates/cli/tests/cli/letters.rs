//! `dead-letters`.

use serde_json::json;

use crate::rig::Project;

const SUMS: &str = "
sources: {in: {files: in.csv, parse: {format: csv, types: {v: float}}}}
steps:
  scaled: {set: {v: v * 6 / int(per)}}
  sums: {aggregate: {by: k, fields: {sum: sum(v)}}}
sinks: {out: {sqlite: {path: db, set_up: 'CREATE TABLE IF NOT EXISTS t (k PRIMARY KEY, sum)', table: t, key: k}}}";

fn sums(project: &Project) -> Vec<String> {
    project.sqlite("db", "SELECT * FROM t ORDER BY k")
}

#[test]
fn once_the_topology_is_mended_each_letter_counts_once() {
    for source in ["files", "follow"] {
        let project = Project::of(&SUMS.replace("files", source));
        project.write("in.csv", "k;v;per\na;1;6\na;2,5;6\nb;1;\n");
        project
            .spawn("run")
            .wait_until(|| sums(&project) == ["a|1"] && project.causes().len() == 2);
        let listed = project
            .ok("dead-letters list --component in")
            .says("1 dead letter in")
            .stdout;
        assert!(listed.contains("in.csv:3") && listed.lines().count() == 2);

        // One cannot be read yet, and the other fails again.
        let replayed = project
            .rainband("dead-letters replay --json")
            .ends_with(1)
            .json()
            .remove(0);
        assert_eq!(
            [&replayed["replayed"], &replayed["rejected"]],
            [&json!(1), &json!(1)]
        );
        assert!(
            replayed["left"][0]["reason"]
                .as_str()
                .unwrap()
                .contains("decimal_comma")
        );
        project.edit("format: csv", "format: csv, decimal_comma: true");
        project.edit(
            "{v: v * 6 / int(per)}",
            "{v: \"per == '' ? v : v * 6 / int(per)\"}",
        );
        for expected in [2, 0] {
            assert_eq!(
                project.ok("dead-letters replay --json").json()[0]["replayed"],
                expected
            );
            assert_eq!(sums(&project), ["a|3.5", "b|1"]);
        }
        assert_eq!(
            (
                project.causes().len(),
                project.ok("dead-letters list --all --json").json().len()
            ),
            (0, 3)
        );
    }
}

#[test]
fn a_row_that_the_database_refused_goes_in_when_it_would_be_taken() {
    let project = Project::of(
        "sources: {in: {files: in.jsonl, parse: json}}
sinks: {out: {sqlite: {path: db, set_up: 'CREATE TABLE IF NOT EXISTS t (k UNIQUE, v)', table: t, columns: [k, v]}}}",
    );
    project.write(
        "in.jsonl",
        "{\"k\":1,\"v\":\"a\"}\n{\"k\":1,\"v\":\"b\"}\n{\"k\":1,\"v\":\"c\"}\n",
    );
    project.ok("run").says("dead-letters list");
    project.sqlite("db", "DELETE FROM t");
    project.ok("dead-letters replay --line 2");
    assert_eq!(
        (
            project.sqlite("db", "SELECT * FROM t"),
            project.causes().len()
        ),
        (vec!["1|c".into()], 1)
    );
}

#[test]
fn a_replay_that_is_killed_counts_once_or_not_at_all() {
    const LETTERS: usize = 900;
    for wait in [0, 15, 30, 45, 60, 80, 110, 150] {
        let project = Project::of(&format!("reject_limit: 1{SUMS}"));
        project.write(
            "in.csv",
            "k;v;per\n".to_owned() + &"a;0,5;6\n".repeat(LETTERS),
        );
        project.ok("run");
        project.edit("format: csv", "format: csv, decimal_comma: true");
        let process = project.spawn("dead-letters replay");
        std::thread::sleep(std::time::Duration::from_millis(wait));
        drop(process);
        project.ok("run");
        project.ok("dead-letters replay");
        assert_eq!(
            (sums(&project), project.causes().len()),
            (vec!["a|450".into()], 0)
        );
    }
}

#[test]
fn topologies_that_share_the_file_keep_to_their_own_letters() {
    let text = "{sources: {in: {files: in.jsonl, parse: json}}, steps: {f: {filter: ok}}, sinks: {out: {stdout: json}}}";
    let project = Project::of(text);
    project.write("other.yaml", text.replace("filter: ok", "filter: 'true'"));
    project.write("in.jsonl", "{\"ok\":true}\n{\"v\":\"\\u001b[2J\"}\n");
    project.ok("run");
    assert!(!project.ok("dead-letters list").stdout.contains('\u{1b}'));
    assert_eq!(
        project.ok("dead-letters replay other.yaml").stdout,
        "Replayed 0 dead letters; new ones: 0.\n"
    );
    // With no state, the input is not read again.
    project.edit("filter: ok", "filter: 'true'");
    assert_eq!(project.ok("dead-letters replay").stdout.lines().count(), 2);
}

#[test]
fn a_letter_replaces_a_newer_row_only_when_that_is_asked_for() {
    let project = Project::of(
        "sources: {in: {files: in.jsonl, parse: json}}
steps: {f: {filter: ok}}
sinks: {out: {sqlite: {path: db, set_up: 'CREATE TABLE IF NOT EXISTS t (k PRIMARY KEY, v)', table: t, key: k, columns: v}}}",
    );
    project.write(
        "in.jsonl",
        "{\"k\":1,\"v\":\"old\"}\n{\"k\":1,\"v\":\"new\",\"ok\":true}\n",
    );
    project.ok("run");
    project.edit("filter: ok", "filter: 'true'");
    let refused = project.rainband("dead-letters replay").ends_with(1);
    assert!(refused.stdout.contains("row in `out`, which may be newer"));
    assert_eq!(sums(&project), ["1|new"]);
    project.ok("dead-letters replay --overwrite");
    assert_eq!(sums(&project), ["1|old"]);
}

#[test]
fn a_run_that_rejected_nearly_all_fails_again_until_its_letters_are_replayed() {
    let project = Project::of(SUMS);
    project.write("in.csv", "k;v;per\n".to_owned() + &"a;0,5;6\n".repeat(20));
    project
        .rainband("run")
        .ends_with(1)
        .says("rejected 20 of 20");
    project.edit("format: csv", "format: csv, decimal_comma: true");
    project
        .rainband("run")
        .ends_with(1)
        .says("rejected 20 of 20 records in an earlier run");
    project.ok("dead-letters replay");
    project.ok("run");
    assert_eq!(sums(&project), ["a|10"]);
}

#[test]
fn a_later_run_that_rejects_nearly_all_fails_too() {
    let project = Project::of(SUMS);
    project.write("in.csv", "k;v;per\na;1;6\n");
    project.ok("run");
    project.append("in.csv", &"a;0,5;6\n".repeat(20));
    project
        .rainband("run")
        .ends_with(1)
        .says("rejected 20 of 20");
}

#[test]
fn a_letter_is_left_only_if_it_could_come_out_as_an_old_row() {
    let table = "sqlite: {path: db, set_up: 'CREATE TABLE IF NOT EXISTS t (k PRIMARY KEY, v)', table: t, key: k, columns: v}";
    for (step, sink, keeper) in [
        ("distinct: v", table, Some("out")),
        ("join: {with: b, on: k, within: 1h}", table, Some("out")),
        ("join: {with: b, on: k, table: latest}", table, Some("out")),
        ("join: {with: b, on: k, table: latest}", "discard: ", None),
        (
            "from: b, join: {with: f, on: k, table: latest}",
            "discard: ",
            Some("s"),
        ),
    ] {
        let project = Project::of(&format!(
            "sources:
  a: {{files: in.jsonl, parse: json, event_time: t}}
  b: {{files: in.jsonl, parse: json, event_time: t}}
steps: {{f: {{from: a, filter: ok}}, s: {{{step}}}}}
sinks: {{out: {{{sink}}}, rest: {{from: b, discard: }}}}"
        ));
        project.write("in.jsonl", r#"{"k":1,"v":"old","t":1700000000000}"#);
        project.ok("run");
        project.edit("filter: ok", "filter: 'true'");
        let replay = project.rainband("dead-letters replay");
        let said = replay.ends_with(keeper.is_some().into()).stdout;
        let words = keeper.map_or("Replayed 1 ".into(), |it| format!("row in `{it}`"));
        assert!(said.contains(&words), "{step}: {said}");
    }
}
