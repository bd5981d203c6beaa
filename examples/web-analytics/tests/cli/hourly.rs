use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::{Value, json};

use crate::program::Program;

fn log(visits: &[(&str, &str)]) -> String {
    let line =
        |(user, time): &(&str, &str)| format!("{user} - - [{time}] \"GET / HTTP/1.1\" 200 5\n");
    visits.iter().map(line).collect()
}

const VISITS: [(&str, &str); 6] = [
    ("ann", "17/May/2015:10:59:59 +0000"),
    ("ann", "17/May/2015:11:00:00 +0000"),
    ("bob", "17/May/2099:10:00:00 +0000"),
    ("ann", "17/May/2015:19:30:00 +0900"),
    ("bob", "2015-05-17T06:00:00-04:00"),
    ("cyd", "16/May/2015:23:00:00 +0000"),
];

fn hours() -> Value {
    json!({
        "2015-05-16T23:00:00Z": {"visits": 1, "users": 1},
        "2015-05-17T10:00:00Z": {"visits": 3, "users": 2},
        "2015-05-17T11:00:00Z": {"visits": 1, "users": 1},
        "2099-05-17T10:00:00Z": {"visits": 1, "users": 1},
    })
}

#[test]
fn hours_go_by_the_logs_times_in_any_order_and_zone() {
    assert_eq!(
        Program::on(log(&VISITS), &["--hourly", "--json"]).json()["hours"],
        hours()
    );

    let mut piped = Program::start(&[], &["--hourly", "--json", "-"]);
    piped.send(log(&VISITS));
    piped.child.stdin.take();
    assert_eq!(piped.json()["hours"], hours());
}

#[test]
fn the_text_ends_with_the_hours() {
    let text = Program::on(log(&VISITS[..2]), &["--hourly", "--at-least-once"]).output();
    let expected = "
Hour                        visits         users
2015-05-17T10:00:00Z             1             1
2015-05-17T11:00:00Z             1             1
";
    assert!(text.ends_with(expected), "{text}");
}

#[test]
fn a_line_without_a_time_is_rejected_only_where_that_is_needed() {
    let log = log(&[VISITS[0], ("bob", "31/Feb/2015:10:00:00 +0000")]);
    assert_eq!(Program::on(&log, &["--json"]).json()["rejected"], 0);

    let mut program = Program::on(&log, &["--hourly", "--json"]);
    assert_eq!(program.json()["rejected"], 1);
    assert!(
        program
            .read("dead-letters.jsonl")
            .contains("the time is not like")
    );
}

#[test]
fn a_log_that_grows_between_runs_has_the_hours_of_one_run() {
    let kept = tempfile::tempdir().unwrap();
    let (path, state) = (kept.path().join("access.log"), kept.path().join("state"));
    let arguments = [
        "--hourly",
        "--json",
        "--state",
        state.to_str().unwrap(),
        path.to_str().unwrap(),
    ];
    for lines in [1, 3, 4, 6, 6] {
        let so_far = log(&VISITS[..lines]);
        fs::write(&path, &so_far).unwrap();
        assert_eq!(
            Program::start(&[], &arguments).json(),
            Program::on(so_far, &arguments[..2]).json()
        );
    }
}

#[test]
fn state_is_used_always_with_hours_or_always_without() {
    for [first, second] in [["--json", "--hourly"], ["--hourly", "--json"]] {
        let kept = tempfile::tempdir().unwrap();
        let state = kept.path().to_str().unwrap();
        Program::on(log(&VISITS), &[first, "--state", state]).output();
        assert!(
            Program::on(log(&VISITS), &[second, "--state", state])
                .error()
                .contains("`--hourly`")
        );
    }
}

#[test]
#[ignore = "needs the real log, in the directory that RAINBAND_DATA names"]
fn the_real_logs_hours_equal_a_plain_count() {
    let data = std::env::var("RAINBAND_DATA").expect("RAINBAND_DATA is set");
    let log = fs::read_to_string(format!("{data}/weblogs/apache-combined.log")).unwrap();
    let mut expected = BTreeMap::<_, (u64, BTreeSet<_>)>::new();
    for line in log.lines() {
        let time = line.split_once('[').unwrap().1;
        assert_eq!((&time[2..12], &time[21..26]), ("/May/2015:", "+0000"));
        let hour = expected
            .entry(format!("2015-05-{}T{}:00:00Z", &time[..2], &time[12..14]))
            .or_default();
        hour.0 += 1;
        hour.1.insert(line.split(' ').next().unwrap());
    }
    let expected = expected
        .into_iter()
        .map(|(start, (visits, users))| (start, json!({"visits": visits, "users": users.len()})));
    let expected = Value::Object(expected.collect());

    for options in [
        &["--hourly", "--json"][..],
        &["--hourly", "--json", "--at-least-once"],
    ] {
        assert_eq!(Program::on(&log, options).json()["hours"], expected);
    }
}
