//! Shell components, from outside. The `server_` tests need the published libraries.

mod exactly_once;
mod faults;
mod libraries;
mod processes;
mod protocol;

use rainband_core::testing::Feed;
use rainband_core::{Collected, Error, Summary, Topology};
use rainband_multilang::Shell;
use rainband_record::{Datum, Record};
use rainband_services::storm;
use tempfile::TempDir;

/// A topology, and a directory for it and its children.
struct Rig {
    t: Topology,
    scratch: TempDir,
}

impl Rig {
    fn new() -> Self {
        rainband_rig::capture_log();
        let (t, scratch) = (Topology::new(), TempDir::new().unwrap());
        t.dead_letters(scratch.path().join("letters"));
        Self { t, scratch }
    }

    /// A component of `components/`.
    fn shell(&self, command: &[&str]) -> Shell {
        storm::require();
        let shell = Shell::new(command)
            .directory(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/tests/shell/components"
            ))
            .config("scratch", self.scratch.path().to_str().unwrap());
        let variables = storm::environment().into_iter();
        variables.fold(shell, |shell, (name, value)| shell.env(name, value))
    }

    fn pystorm(&self, class: &str) -> Shell {
        self.shell(&["python", "with_pystorm.py", class])
            .output(["n"])
    }

    /// Runs a bolt on the numbers below `count`, from a spout that replays nothing.
    fn feed(&self, name: &str, bolt: Shell, count: i64) -> (Feed<Record>, Collected<Record>) {
        let feed = Feed::of((0..count).map(number));
        let numbers = self.t.spout("numbers", feed.spout());
        (
            feed,
            bolt.bolt(&self.t, name)
                .input(numbers.shuffle())
                .collect("results"),
        )
    }

    fn try_run(&mut self) -> Result<Summary, Error> {
        std::mem::take(&mut self.t).start()?.wait()
    }

    fn run(&mut self) -> Summary {
        self.try_run().unwrap()
    }

    fn error(&mut self) -> String {
        self.try_run().unwrap_err().to_string()
    }

    fn dead_letters(&self) -> String {
        std::fs::read_to_string(self.scratch.path().join("letters")).unwrap()
    }
}

fn number(n: i64) -> Record {
    Record::from([("n", Datum::from(n))])
}

/// The values of a field, in ascending order.
fn sorted(records: &[Record], field: &str) -> Vec<i64> {
    let value = |record: &Record| record.get(field).unwrap().as_f64().unwrap() as i64;
    let mut values = Vec::from_iter(records.iter().map(value));
    values.sort_unstable();
    values
}

fn below(count: i64) -> Vec<i64> {
    Vec::from_iter(0..count)
}

/// A zombie has ended too.
fn has_ended(pid: &str) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{}/stat", pid.trim()));
    status.map_or(true, |status| status.contains(") Z "))
}
