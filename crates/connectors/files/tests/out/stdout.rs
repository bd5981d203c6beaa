//! Standard output, of this test run again as a process of its own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use rainband::Topology;
use rainband::files::{AsCsv, stdout};

use crate::{Given, Scratch};

const ROWS: &str = "RAINBAND_TEST_ROWS";

/// In the child, prints the rows and exits.
fn print_rows(rows: u32) -> Child {
    if let Ok(rows) = std::env::var(ROWS) {
        let (scratch, t) = (Scratch::new(), Topology::new());
        t.threads(2).state(scratch.path("state"));
        let sink = stdout().format(AsCsv::new().header(["number"]));
        t.source("in", Given::of(0..rows.parse::<u32>().unwrap()))
            .shuffle()
            .sink("out", sink)
            .parallelism(2);
        println!();
        let ended = t.run().inspect_err(|error| eprintln!("{error}"));
        drop(scratch);
        std::process::exit(ended.is_err().into());
    }
    Command::new(std::env::current_exe().unwrap())
        .args([
            std::thread::current().name().unwrap(),
            "--exact",
            "--nocapture",
        ])
        .env(ROWS, rows.to_string())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

#[test]
fn csv_has_one_header_for_all_writers_and_transactions() {
    let output = print_rows(3000).wait_with_output().unwrap();
    assert!(output.status.success());
    let text = String::from_utf8(output.stdout).unwrap();
    let rows = text.split_once("\nnumber\n").unwrap().1.lines();
    let mut numbers = Vec::from_iter(rows.map(|row| row.parse::<u32>().unwrap()));
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..3000));
}

#[test]
fn a_closed_pipe_ends_the_run() {
    let mut child = print_rows(1_000_000);
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.map(Result::unwrap).any(|line| line == "number"));
    let output = child.wait_with_output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert!(
        error.contains("standard output was closed by the program that reads it"),
        "{error}"
    );
    assert_eq!(output.status.code(), Some(1));
}
