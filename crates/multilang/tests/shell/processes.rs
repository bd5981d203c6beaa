//! No child outlives its run.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use rainband_rig::wait_until;

use crate::protocol::bolt;
use crate::{Rig, has_ended};

/// Starts a process of its own, and notes both pids. Neither ends with its input, or for SIGTERM.
const STUBBORN: &str = "trap '' TERM; sleep 600 & echo $$ $! >new; mv new pids";

fn pids(directory: &Path) -> Vec<String> {
    wait_until(|| directory.join("pids").exists());
    let pids = std::fs::read_to_string(directory.join("pids")).unwrap();
    pids.split_whitespace().map(String::from).collect()
}

#[test]
fn a_child_gets_sigterm_at_the_end() {
    let mut rig = Rig::new();
    let polite = bolt("trap 'echo bye >last; exit' TERM; ack").directory(rig.scratch.path());
    rig.feed("polite", polite, 1);
    rig.run();
    assert_eq!(
        std::fs::read(rig.scratch.path().join("last")).unwrap(),
        b"bye\n"
    );
}

#[test]
fn a_stop_gives_up_on_a_hung_child_and_what_it_has_started() {
    let rig = Rig::new();
    rig.t.timeout(Duration::from_secs(3));
    let stubborn = bolt(&format!("{STUBBORN}; wait")).timeout(Duration::from_secs(3600));
    let (feed, _) = rig.feed("stubborn", stubborn.directory(rig.scratch.path()), 5);
    let running = rig.t.start().unwrap();
    let pids = pids(rig.scratch.path());
    running.stop();
    running.wait().unwrap();
    assert_eq!(feed.failed().len(), 5);
    wait_until(|| pids.iter().all(|pid| has_ended(pid)));
}

#[test]
fn children_end_when_the_engine_is_killed() {
    const DIRECTORY: &str = "RAINBAND_TEST_DIRECTORY";
    let mut rig = Rig::new();
    if let Some(directory) = std::env::var_os(DIRECTORY) {
        rig.feed(
            "frozen",
            bolt(&format!("{STUBBORN}; kill -STOP $$")).directory(directory),
            1,
        );
        rig.run();
        return;
    }
    let mut engine = Command::new(std::env::current_exe().unwrap());
    engine
        .arg("children_end_when_the_engine_is_killed")
        .stdout(Stdio::null());
    let mut engine = engine
        .envs([DIRECTORY, "TMPDIR"].map(|name| (name, rig.scratch.path())))
        .spawn()
        .unwrap();
    let pids = pids(rig.scratch.path());
    assert!(!pids.iter().any(|pid| has_ended(pid)));
    engine.kill().unwrap();
    engine.wait().unwrap();
    wait_until(|| pids.iter().all(|pid| has_ended(pid)));
}
