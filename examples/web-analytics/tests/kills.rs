//! The program is killed at random, while its log grows, and must end with a clean run's counts.
//! `cargo xtask kill` does so many more times.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::Write as _;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::Value;

const KILLS: u32 = 20;
/// Enough for a run to take several transactions.
const LINES: u64 = if cfg!(debug_assertions) {
    60_000
} else {
    1_000_000
};

/// A log, and the numbers of its bad lines.
fn log(rng: &mut Rng) -> (String, Vec<u64>) {
    let (mut text, mut bad) = (String::new(), Vec::new());
    for line in 1..=LINES {
        let (user, page) = (rng.u64(..LINES / 20), rng.u32(..2000));
        let mut request = format!("GET /page/{page} HTTP/1.1");
        if rng.u64(..LINES / 200) == 0 {
            request = "-".into();
            bad.push(line);
        }
        let hour = 10 + line * 8 / LINES + rng.u64(..2);
        writeln!(
            text,
            "user{user} - - [17/May/2015:{hour}:05:03 +0000] \"{request}\" 200 5"
        )
        .unwrap();
    }
    (text, bad)
}

fn program(directory: &Path, options: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_web-analytics"));
    command
        .current_dir(directory)
        .args(["--json", "access.log"])
        .args(options);
    command
}

fn report(mut command: Command) -> Vec<u8> {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

/// Returns whether it was still running.
fn kill_after(mut command: Command, time: Duration) -> bool {
    let mut child = command
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    std::thread::sleep(time);
    child.kill().unwrap();
    let output = child.wait_with_output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(
        !errors.contains("error:") && !errors.contains("panicked"),
        "{errors}"
    );
    !output.status.success()
}

/// A line that was cut off in the middle may have a letter too, but no line has two.
fn check_dead_letters(directory: &Path, bad: &[u64]) {
    let mut letters = BTreeMap::<u64, u32>::new();
    let text = fs::read_to_string(directory.join("dead-letters.jsonl")).unwrap();
    for letter in text.lines().flat_map(serde_json::from_str::<Value>) {
        *letters
            .entry(letter["content"]["line"].as_u64().unwrap())
            .or_default() += 1;
    }
    assert!(bad.iter().all(|line| letters.contains_key(line)));
    assert!(letters.values().all(|&count| count == 1), "{letters:?}");
}

#[test]
fn killed_at_any_time_it_ends_with_the_counts_of_one_clean_run() {
    let wanted = std::env::var("RAINBAND_KILLS").map_or(KILLS, |kills| kills.parse().unwrap());
    let (rng, scratch) = (&mut Rng::with_seed(1), || {
        tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
    });
    let ((log, bad), clean) = (log(rng), scratch());
    fs::write(clean.path().join("access.log"), &log).unwrap();
    let started = Instant::now();
    let modes: [&[&str]; 2] = [&[], &["--hourly"]];
    let expected = modes.map(|mode| report(program(clean.path(), mode)));
    let clean_run = started.elapsed() / 2;

    let (mut kills, mut rounds) = (0, 0);
    while kills < wanted || rounds < modes.len() {
        let (directory, mode) = (scratch(), modes[rounds % 2]);
        let (path, mut unwritten) = (directory.path(), log.as_bytes());
        let mut file = File::create(path.join("access.log")).unwrap();
        for _ in 0..10 {
            let more = rng.usize(..=unwritten.len() / 2);
            file.write_all(unwritten.split_off(..more).unwrap())
                .unwrap();
            let options = [
                "--state",
                "state",
                "--fail-rate",
                ["0", "0.01"][rng.usize(..2)],
            ];
            kills += u32::from(kill_after(
                program(path, &[&options, mode].concat()),
                clean_run.mul_f64(rng.f64() / 2.0),
            ));
        }
        file.write_all(unwritten).unwrap();
        let resumed = report(program(path, &[&["--state", "state"], mode].concat()));
        assert!(
            resumed == expected[rounds % 2],
            "the counts differ in round {rounds}"
        );
        check_dead_letters(path, &bad);
        rounds += 1;
    }
    println!("{kills} kills in {rounds} rounds, each with the counts of a clean run.");
}
