//! The sinks of files and of standard output, in a running topology.

mod conformance;
mod formats;
mod rolling;
mod stdout;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rainband::{DeadLetter, Error, Sink, Topology};
use rainband_conformance::Given;
use tempfile::TempDir;

struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn out(&self) -> PathBuf {
        self.path("out")
    }

    fn topology<S: Sink>(&self, input: Given<S::In>, sink: S) -> Topology {
        let t = Topology::new();
        t.threads(1).state(self.path("state"));
        t.dead_letters(self.path("letters")).reject_limit(1.0);
        t.source("in", input.per_transaction(1000))
            .sink("part", sink);
        t
    }

    fn run<S: Sink>(&self, records: impl IntoIterator<Item = S::In>, sink: S) -> Result<(), Error> {
        self.topology(Given::of(records), sink).run().map(drop)
    }

    fn texts(&self) -> Vec<String> {
        let files = visible(&self.out()).into_values();
        files
            .map(|bytes| String::from_utf8(bytes).unwrap())
            .collect()
    }

    fn causes(&self) -> Vec<String> {
        let letters = fs::read_to_string(self.path("letters")).unwrap_or_default();
        let cause = |line| serde_json::from_str::<DeadLetter>(line).unwrap().cause;
        letters.lines().map(cause).collect()
    }
}

/// The files that a consumer sees, by name.
fn visible(directory: &Path) -> BTreeMap<String, Vec<u8>> {
    let names = fs::read_dir(directory).into_iter().flatten();
    names
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .filter(|name| !name.starts_with('.'))
        .map(|name| (name.clone(), fs::read(directory.join(name)).unwrap()))
        .collect()
}

/// With a decoder that stops after the first member, and checks its length and CRC.
fn gunzip(bytes: &[u8]) -> String {
    std::io::read_to_string(flate2::read::GzDecoder::new(bytes)).unwrap()
}
