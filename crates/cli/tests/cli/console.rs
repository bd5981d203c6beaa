//! The console of a run, and the commands that ask it.

use std::fs::OpenOptions;
use std::io::Write;

use crate::rig::{Project, free_address};

const COUNTS: &str = "name: pages
sources: {log: {follow: log, parse: json}}
steps: {counts: {aggregate: {by: page, fields: {visits: count}}}}
sinks: {out: {stdout: json}}";

#[test]
fn top_and_tap_show_a_topology_file_while_it_runs() {
    let project = Project::of(COUNTS)
        .with("RAINBAND_CONSOLE", free_address())
        .with("RAINBAND_CONSOLE_TOKEN", "0123456789abcdef");
    project
        .rainband("top")
        .ends_with(1)
        .says("no console answers at http://127.0.0.1:");
    project.write("log", "{\"page\": \"/\"}\n");
    let mut run = project.spawn("run");
    run.wait_until(|| {
        project
            .rainband("top")
            .stdout
            .starts_with("pages: healthy, active, exactly once, up ")
    });
    run.wait_until(|| project.ok("top --json").json()[0]["components"][0]["lag"]["amount"] == 0);
    let top = project.ok("top --once").stdout;
    assert!(
        ["log ", "counts ", "out "]
            .iter()
            .all(|name| top.lines().any(|line| line.starts_with(name))),
        "{top}"
    );

    let mut log = OpenOptions::new()
        .append(true)
        .open(project.path("log"))
        .unwrap();
    let mut tap = |line| {
        std::thread::scope(|scope| {
            let tap = scope.spawn(|| project.ok(line));
            run.wait_until(|| {
                writeln!(log, r#"{{"page": "\u009b2J"}}"#).is_ok() && tap.is_finished()
            });
            tap.join().unwrap()
        })
    };
    assert_eq!(
        tap("tap log -n 2").stdout,
        "{\"page\":\"\u{fffd}2J\"}\n".repeat(2)
    );
    assert_eq!(
        tap("tap out -n 1 --json").json()[0]["tuple"]["page"],
        "\u{9b}2J"
    );
    project
        .rainband("tap count")
        .ends_with(1)
        .says("there are `log`, ");
    project.write("token", "fedcba9876543210\n");
    project
        .rainband("top --console-token-file token")
        .ends_with(1)
        .says("the token is missing or wrong");
}

#[test]
fn a_run_prints_its_consoles_address_and_does_not_start_with_an_unsafe_one() {
    let project = Project::of(COUNTS);
    project.write("log", "");
    project
        .rainband("run --console 0.0.0.0:0")
        .ends_with(2)
        .says("without a token and a TLS certificate");
    assert!(!project.path("rainband-state").exists());
    project
        .ok("run --for 1ms")
        .says("console at http://127.0.0.1:");
    assert!(
        !project
            .ok("run --for 1ms --console off")
            .stderr
            .contains("console")
    );
}
