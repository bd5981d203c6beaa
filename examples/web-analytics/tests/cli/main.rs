//! The program, as a user runs it.

mod hourly;
mod program;

use std::fs;
use std::io::Write;
use std::process::Command;

use flate2::{Compression, write::GzEncoder};
use rainband_rig::wait_until;
use serde_json::{Value, json};

use program::Program;

const LOG: &str = r#"192.0.2.1 - - [17/May/2015:10:05:03 +0000] "GET / HTTP/1.1" 200 5 "-" "Mozilla/5.0"
192.0.2.1 - ann [17/May/2015:10:05:04 +0000] "POST /shop?item=7 HTTP/1.1" 302 -
2001:db8::1 - - [17/May/2015:10:05:05 +0000] "GET / HTTP/2.0" 200 5 "https://example.com/" "curl/8"
"#;
const NO_REQUEST: &str = r#"192.0.2.9 - - [17/May/2015:10:05:06 +0000] "-" 408 0"#;
const DEAD_LETTERS: &str = "dead-letters.jsonl";

/// The report on this many copies of `LOG`.
fn report(copies: u64, rejected: u64) -> Value {
    json!({
        "visits": 3 * copies,
        "rejected": rejected,
        "pages": {"/": 2 * copies, "/shop?item=7": copies},
        "users": {"192.0.2.1": 2 * copies, "2001:db8::1": copies},
    })
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn json_has_every_count() {
    let mut program = Program::on(LOG, &["--json"]);
    assert_eq!(program.json(), report(1, 0));
    let left = fs::read_dir(&program.directory).unwrap().count();
    assert_eq!(left, ["access.log", "stdout", "stderr"].len());
}

#[test]
fn the_text_ranks_pages_and_users() {
    let expected = "\
visits: 1,500, users: 2, pages: 2, rejected lines: 0

Top pages
       1,000  /
         500  /shop?item=7

Top users
       1,000  192.0.2.1
         500  2001:db8::1
";
    assert_eq!(Program::on(LOG.repeat(500), &[]).output(), expected);
}

#[test]
fn without_a_log_generated_visits_are_counted_alike_by_all_three_bolts() {
    let report = Program::start(&[], &["--json"]).json();
    assert!(report["visits"].as_u64() > Some(0));
    for by in ["pages", "users"] {
        let counts = report[by].as_object().unwrap().values();
        let sum: u64 = counts.map(|count| count.as_u64().unwrap()).sum();
        assert_eq!(report["visits"], sum, "{by}");
    }
}

#[test]
fn the_way_that_a_log_was_saved_changes_nothing() {
    let (before, after) = LOG.split_once("zilla").unwrap();
    let latin1 = [before.as_bytes(), b"\xe9\xff", after.as_bytes()].concat();
    for (form, log) in [
        ("CRLF", LOG.replace('\n', "\r\n").into()),
        ("blank lines", LOG.replace('\n', "\n\n \t\n").into()),
        ("no last newline", LOG.trim_end().into()),
        ("BOM", format!("\u{feff}{LOG}").into()),
        ("not UTF-8", latin1),
        ("cut-off agent", LOG.replace("zilla/5.0\"", "").into()),
        ("gzip", gzip(LOG)),
    ] {
        assert_eq!(Program::on(log, &["--json"]).json(), report(1, 0), "{form}");
    }
}

#[test]
fn with_state_a_log_that_has_grown_adds_only_its_new_lines() {
    let kept = tempfile::tempdir().unwrap();
    let (log, state) = (kept.path().join("access.log"), kept.path().join("state"));
    let arguments = [
        "--json",
        "--state",
        state.to_str().unwrap(),
        log.to_str().unwrap(),
    ];
    for (copies, says) in [
        (1, "starting afresh"),
        (1, "resuming after"),
        (3, "resuming after"),
    ] {
        fs::write(&log, format!("{NO_REQUEST}\n{}", LOG.repeat(copies))).unwrap();
        let mut program = Program::start(&[], &arguments);
        assert_eq!(program.json(), report(copies as u64, 1));
        assert!(program.read("stderr").contains(says));
    }
}

#[test]
fn a_few_bad_lines_may_be_all_that_a_resumed_run_finds() {
    let kept = tempfile::tempdir().unwrap();
    let state = ["--json", "--state", kept.path().to_str().unwrap()];
    assert_eq!(Program::on(LOG, &state).json(), report(1, 0));
    let bad_lines = |count| Program::on(format!("{NO_REQUEST}\n").repeat(count), &state);
    assert_eq!(bad_lines(9).json(), report(1, 9));
    assert!(bad_lines(12).error().contains("rejected 12 of 12"));
}

#[test]
fn two_processes_cannot_share_a_state() {
    let state = tempfile::tempdir().unwrap();
    let options = ["--state", state.path().to_str().unwrap()];
    let first = Program::start(&[], &[&options[..], &["-"]].concat());
    wait_until(|| first.read("stderr").contains("starting afresh"));
    assert!(
        Program::on(LOG, &options)
            .error()
            .contains("in use by another running topology")
    );
    drop(first);
    assert!(
        Program::on(LOG, &options)
            .output()
            .starts_with("visits: 3,")
    );
}

#[test]
fn an_empty_log_has_no_visits() {
    let empty = json!({"visits": 0, "rejected": 0, "pages": {}, "users": {}});
    assert_eq!(Program::on("", &["--json"]).json(), empty);
}

#[test]
fn a_line_without_a_request_is_a_dead_letter_with_its_file_and_line() {
    for (options, file) in [
        (&["--json"][..], DEAD_LETTERS),
        (&["--json", "--dead-letters", "bad/lines"], "bad/lines"),
    ] {
        let mut program = Program::on(format!("{LOG}\n{NO_REQUEST}\n{LOG}"), options);
        assert_eq!(program.json(), report(2, 1));
        let letter: Value = serde_json::from_str(&program.read(file)).unwrap();
        assert_eq!(letter["cause"], "access.log:5: the line has no request");
        let content = json!({"file": "access.log", "line": 5, "text": NO_REQUEST});
        assert_eq!(letter["content"], content);
        let summary = program.read("stderr");
        assert!(summary.contains(&format!("dead letters: 1, in {file}")));
    }
}

#[test]
fn standard_input_is_read_plain_or_gzipped() {
    let log = LOG.repeat(2000);
    for bytes in [gzip(&log), log.into()] {
        let mut program = Program::start(&[], &["--json", "-"]);
        program.send(bytes);
        program.child.stdin = None;
        assert_eq!(program.json(), report(2000, 0));
    }
}

#[test]
fn several_logs_are_added_up() {
    let packed = gzip(&LOG.repeat(2));
    let files = [("a", LOG.trim_end().as_bytes()), ("b.gz", &packed)];
    let mut program = Program::start(&files, &["--json", "a", "-", "b.gz"]);
    program.send(LOG.repeat(4));
    program.child.stdin = None;
    assert_eq!(program.json(), report(7, 0));
}

#[test]
fn input_that_cannot_be_counted_gives_an_error_and_no_report() {
    let packed = gzip(&LOG.repeat(100));
    let cut_off = Program::on(&packed[..packed.len() - 9], &[]);
    let no_log = Program::on("time,page\n".repeat(50), &[]);
    for (mut program, expected) in [
        (Program::on(LOG, &["missing"]), "cannot read missing"),
        (cut_off, "cannot read access.log"),
        (no_log, "not in the common or combined log format"),
        (Program::on(LOG, &["--fail-rate", "1"]), "below 1"),
    ] {
        let error = program.error();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn failures_leave_every_count_exact() {
    let counts = Program::on(LOG.repeat(300), &["--json", "--fail-rate", "0.1"]).json();
    assert_eq!(counts, report(300, 0));
}

#[test]
fn at_least_once_counts_each_replay_again_in_the_other_branch() {
    let options = ["--json", "--at-least-once", "--fail-rate", "0.1"];
    let mut program = Program::on(LOG.repeat(300), &options);
    let (counts, summary) = (program.json(), program.read("stderr"));
    let row = |name| {
        let row = summary.lines().find(|row| row.starts_with(name)).unwrap();
        row.split_whitespace()
    };
    let of_spout = |column| {
        let mut cells = row("component").zip(row("visits"));
        let (_, cell) = cells.find(|&(name, _)| name == column).unwrap();
        cell.parse::<u64>().unwrap()
    };
    let replayed = of_spout("replayed");
    assert!(replayed > 0);
    assert_eq!(counts["users"], report(300, 0)["users"]);
    assert_eq!((of_spout("failed"), of_spout("acked")), (replayed, 900));
    assert_eq!(counts["visits"], 900 + replayed);
    let pages = counts["pages"].as_object().unwrap().values();
    assert_eq!(pages.flat_map(Value::as_u64).sum::<u64>(), 900 + replayed);
}

#[cfg(unix)]
mod signals {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    const SIGINT: i32 = 2;
    const SIGTERM: i32 = 15;

    fn signal(program: &Program, signal: i32) {
        let kill = format!("kill -{signal} {}", program.child.id());
        let status = Command::new("sh").args(["-c", &kill]).status();
        assert!(status.unwrap().success());
    }

    #[test]
    fn the_first_drains_and_reports_while_input_is_still_open() {
        for number in [SIGINT, SIGTERM] {
            let mut program = Program::start(&[], &["--json", "-"]);
            // The dead letter shows that all before it has been read.
            program.send(format!("{}{NO_REQUEST}\n", LOG.repeat(1000)));
            wait_until(|| program.read(DEAD_LETTERS).contains("standard input:3001"));
            signal(&program, number);
            assert_eq!(program.json(), report(1000, 1));
            assert!(program.read("stderr").contains("Stopped early"));
        }
    }

    #[test]
    fn a_second_ends_a_drain_that_hangs() {
        for (first, second) in [(SIGINT, SIGINT), (SIGINT, SIGTERM), (SIGTERM, SIGINT)] {
            let mut program = Program::on(LOG, &["--fail-rate", "0.999999999999"]);
            wait_until(|| program.read("stderr").contains("failed on purpose"));
            signal(&program, first);
            wait_until(|| program.read("stderr").contains("stopping"));
            signal(&program, second);
            assert_eq!(program.wait().signal(), Some(second));
        }
    }
}

#[test]
#[ignore = "needs the real log, in the directory that RAINBAND_DATA names"]
fn the_real_log_has_5000_visits() {
    let data = std::env::var("RAINBAND_DATA").expect("RAINBAND_DATA is set");
    let log = fs::read(format!("{data}/weblogs/apache-combined.log")).unwrap();
    let report = Program::on(log, &["--json"]).json();
    let distinct = |by: &str| report[by].as_object().unwrap().len();
    assert_eq!((distinct("users"), distinct("pages")), (965, 1013));
    assert_eq!(report["visits"], 5000);
    assert_eq!(report["rejected"], 0);
    assert_eq!(report["pages"]["/favicon.ico"], 365);
}
