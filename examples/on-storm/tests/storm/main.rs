//! Rust topologies, exported: on Storm, and on this engine's own end of the protocol.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rainband::{Guarantee, Local, Topology, Windows, aggregate, testing::Feed};
use rainband_flux::{Filters, Flux};
use rainband_rig::wait_until;
use rainband_services::storm;
use tempfile::TempDir;

const EXAMPLE: &str = env!("CARGO_BIN_EXE_on-storm");
const TRIAL: &str = env!("CARGO_BIN_EXE_on-storm-trial");
const FLUX: &str = "topology.flux.yaml";

#[track_caller]
fn run(program: &str, directory: &Path, arguments: &[&str]) -> String {
    let output = Command::new(program)
        .args(arguments)
        .current_dir(directory)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

fn notes(file: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let mut lines = Vec::from_iter(text.lines().map(String::from));
    lines.sort();
    lines
}

/// The trial, exported into `storm/`, with what it notes when it runs in one process.
struct Trial {
    directory: TempDir,
    expected: Vec<String>,
}

impl Trial {
    fn export() -> Self {
        let directory = TempDir::new().unwrap();
        let at = |name| directory.path().join(name);
        run(TRIAL, directory.path(), &["expected"]);
        let expected = notes(&at("expected"));
        let count = |start| {
            expected
                .iter()
                .filter(|note| note.starts_with(start))
                .count()
        };
        assert_eq!(
            [
                count("ack "),
                count("fail "),
                count("all "),
                count("total 110")
            ],
            [100, 10, 440, 1]
        );

        run(
            TRIAL,
            directory.path(),
            &[
                "export",
                "storm",
                "--to=storm",
                at("notes").to_str().unwrap(),
            ],
        );
        let flux = std::fs::read_to_string(at("storm").join(FLUX)).unwrap();
        let config = format!(
            "config:\n  rainband.dead.letters.dir: {:?}\n  topology.testing.always.try.serialize: true",
            at("letters")
        );
        std::fs::write(at("storm").join(FLUX), flux.replace("config:", &config)).unwrap();
        Self {
            directory,
            expected,
        }
    }

    fn is_done(&self) -> bool {
        let notes = notes(&self.directory.path().join("notes"));
        notes.iter().filter(|note| *note == "done").count() == 2
            && notes.len() >= self.expected.len()
    }

    fn check(&self) {
        let found = notes(&self.directory.path().join("notes"));
        let difference = found
            .iter()
            .zip(&self.expected)
            .find(|(found, expected)| found != expected);
        assert_eq!((difference, found.len()), (None, self.expected.len()));
        let files = self.directory.path().join("letters").read_dir().unwrap();
        let letters = Vec::from_iter(files.flat_map(|file| notes(&file.unwrap().path())));
        assert_eq!(
            letters
                .iter()
                .filter(|letter| letter.contains("never"))
                .count(),
            5
        );
    }
}

#[test]
fn the_example_counts() {
    let output = run(EXAMPLE, TempDir::new().unwrap().path(), &["--for", "1s"]);
    assert!(output.contains("stays"), "{output}");
}

#[test]
fn with_a_process_for_each_task_the_results_acks_and_fails_are_the_same() {
    let (trial, topology) = (Trial::export(), Topology::new());
    let flux = Flux::load(
        &trial.directory.path().join("storm").join(FLUX),
        &Filters::default(),
    );
    flux.unwrap().add_to(&topology).unwrap();
    let running = topology.start().unwrap();
    wait_until(|| trial.is_done() || running.is_finished());
    running.stop();
    running.wait().unwrap();
    trial.check();
}

#[test]
#[ignore = "needs Storm"]
fn server_on_storm_they_are_the_same_and_one_bolt_works_in_a_java_topology() {
    let trial = Trial::export();
    let export = trial.directory.path().join("storm");
    let counts = export.join("counts");
    std::fs::copy(EXAMPLE, export.join("resources/on-storm")).unwrap();
    std::fs::write(export.join("resources/note.py"), include_str!("note.py")).unwrap();
    let java = include_str!("java.yaml").replace("COUNTS", counts.to_str().unwrap());
    std::fs::write(export.join("java.yaml"), java).unwrap();

    let mut cluster = storm::Cluster::start(&export, &[FLUX, "java.yaml"], &[]).unwrap();
    wait_until(|| trial.is_done() && notes(&counts).len() >= 30 || cluster.has_ended());
    assert!(
        !cluster.has_ended(),
        "{}",
        std::fs::read_to_string(export.join("storm.log")).unwrap()
    );
    drop(cluster);
    trial.check();
    let counts = notes(&counts);
    for line in &counts {
        let (word, count) = line.split_once(' ').unwrap();
        let count: u64 = count.parse().unwrap();
        assert!(
            count == 1 || counts.contains(&format!("{word} {}", count - 1)),
            "{counts:?}"
        );
    }
    assert!(
        counts.windows(2).all(|pair| pair[0] != pair[1]),
        "{counts:?}"
    );
}

#[test]
fn what_storm_cannot_guarantee_is_refused() {
    let refusal = |add: &dyn Fn(rainband::Stream<u64>)| {
        let t = Topology::new();
        add(*t.spout("numbers", Feed::of([1]).spout()));
        rainband::multilang::flux(&t, "name", &[])
            .unwrap_err()
            .to_string()
    };
    let total = refusal(&|numbers| _ = numbers.key_by(|n| n).total("total"));
    assert!(
        total.starts_with("`total`: it emits when its input ends"),
        "{total}"
    );
    let window = refusal(&|numbers| {
        let windows = numbers
            .key_by(|n| n)
            .clock_window(Windows::tumbling(Duration::from_secs(1)));
        windows.aggregate("window", aggregate::count());
    });
    assert!(window.starts_with("`window`: it has windows"), "{window}");
    let local = refusal(&|numbers| _ = numbers.map("wrap", |&n| Local(n)).map("unwrap", |n| n.0));
    assert!(
        local.starts_with("`unwrap`: its input cannot travel"),
        "{local}"
    );
    let once = refusal(&|numbers| _ = numbers.topology().guarantee(Guarantee::ExactlyOnce));
    assert!(once.contains("exactly once"), "{once}");
}
