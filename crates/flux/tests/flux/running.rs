//! Flux files that run, here and on Storm.

use std::path::Path;

use rainband_rig::{logged, wait_until};
use rainband_services::storm;

use crate::{directory, load};

/// The `topology.environment` in which the libraries are found.
fn environment() -> String {
    storm::require();
    let variables = storm::environment().map(|(name, value)| format!("{name}: {value:?}"));
    format!("{{{}}}", variables.join(", "))
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_a_file_that_streamparse_writes_runs() {
    let scratch = directory(&[("resources/words.py", include_str!("words.py"))]);
    let mut python = std::process::Command::new(storm::program("python"));
    let flux = python
        .arg(scratch.path().join("resources/words.py"))
        .output()
        .unwrap();
    let (flux, errors) = (String::from_utf8(flux.stdout).unwrap(), flux.stderr);
    assert!(
        rainband_flux::is_flux(&flux),
        "{}",
        String::from_utf8_lossy(&errors)
    );
    let flux = format!("{flux}config:\n  topology.environment: {}", environment());
    std::fs::write(scratch.path().join("flux.yaml"), flux).unwrap();

    let running = load(scratch.path()).unwrap().start().unwrap();
    wait_until(|| !logged("dog has come 100 times").is_empty() || running.is_finished());
    running.stop();
    let counts = running.wait().unwrap()["words"].counts;
    assert!(counts.acked >= 100 && counts.failed == 0, "{counts:?}");
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_flux_s_own_sample_bolt_runs_into_its_log_bolt() {
    let flux = format!(
        "config: {{topology.environment: {}, topology.acker.executors: 0, count: 3, notes: notes}}
spouts: [{{id: lines, className: SPOUT, constructorArgs: [[python, both.py, Lines], [line, n]]}}]
bolts:
  - {{id: split, className: BOLT, constructorArgs: [[python, -m, splitsentence], [word]]}}
  - {{id: logger, className: org.apache.storm.flux.wrappers.bolts.LogInfoBolt}}
streams:
  - {{from: lines, to: split, grouping: {{type: SHUFFLE}}}}
  - {{from: split, to: logger, grouping: {{type: GLOBAL}}}}",
        environment()
    );
    let scratch = directory(&[("flux.yaml", &flux), ("both.py", include_str!("both.py"))]);
    let running = load(scratch.path()).unwrap().start().unwrap();
    wait_until(|| logged(r#"`logger`: {"word":"rain"}"#).len() == 3 || running.is_finished());
    running.stop();
    assert_eq!(running.wait().unwrap()["logger"].counts.executed, 9);
    assert_eq!(logged("`lines` has acking off").len(), 1);
}

/// What the components of `both.yaml` have noted, in order.
fn notes(directory: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(directory.join("notes")).unwrap_or_default();
    let mut lines = Vec::from_iter(text.lines().map(String::from));
    lines.sort();
    lines
}

#[test]
#[ignore = "needs Storm"]
fn server_one_file_gives_the_same_results_acks_and_fails_on_storm_and_here() {
    let set_up = || {
        let scratch = directory(&[("resources/both.py", include_str!("both.py"))]);
        let flux = include_str!("both.yaml").replace("ENVIRONMENT", &environment());
        let flux = flux.replace("DIRECTORY", scratch.path().to_str().unwrap());
        std::fs::write(scratch.path().join("flux.yaml"), flux).unwrap();
        scratch
    };
    let count =
        |notes: &[String], start| notes.iter().filter(|note| note.starts_with(start)).count();
    let is_done = |directory: &Path| count(&notes(directory), "done") == 1;

    let here = set_up();
    let running = load(here.path()).unwrap().start().unwrap();
    wait_until(|| is_done(here.path()) || running.is_finished());
    running.stop();
    running.wait().unwrap();
    let here = notes(here.path());
    assert_eq!(
        [
            count(&here, "ack "),
            count(&here, "fail "),
            count(&here, "word ")
        ],
        [200, 20, 660]
    );

    let there = set_up();
    let mut cluster = storm::Cluster::start(there.path(), &["flux.yaml"], &[]).unwrap();
    wait_until(|| {
        is_done(there.path()) && notes(there.path()).len() >= here.len() || cluster.has_ended()
    });
    drop(cluster);
    let log = std::fs::read_to_string(there.path().join("storm.log")).unwrap();
    assert!(is_done(there.path()), "{log}");
    let there = notes(there.path());
    let difference = here.iter().zip(&there).find(|(here, there)| here != there);
    assert_eq!((difference, here.len()), (None, there.len()));
}
