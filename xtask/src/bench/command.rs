//! The input of the `rainband` command's cases, and the checks of its results.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use xshell::{Shell, cmd};

use super::program::Program;
use super::state::StateDirectory;

/// Of W1's cycle: about 100 million words.
const ROUNDS: u64 = 160;

/// W1's sentences in a file, and the true count of each word.
pub struct Sentences {
    pub path: PathBuf,
    counts: BTreeMap<String, u64>,
}

impl Sentences {
    pub fn write(shell: &Shell, directory: &Path) -> Result<Self> {
        let (model, path) = (
            Program::QueryModel.path(shell),
            directory.join("sentences.txt"),
        );
        let cycle = cmd!(shell, "{model} sentences").read()? + "\n";
        let mut file = File::create(&path)?;
        (0..ROUNDS).try_for_each(|_| file.write_all(cycle.as_bytes()))?;
        // Otherwise the write-back would run during a measurement.
        file.sync_all()?;
        let mut counts = BTreeMap::new();
        for word in cycle.split_whitespace() {
            *counts.entry(word.to_owned()).or_default() += ROUNDS;
        }
        Ok(Self { path, counts })
    }

    /// Checks that the sink got a record for each word, and every stored count. Returns the words.
    pub fn check(&self, shell: &Shell, summary: &str, state: &StateDirectory) -> Result<u64> {
        #[derive(Deserialize)]
        struct Entry {
            key: String,
            value: u64,
        }
        let (words, summary) = (
            self.counts.values().sum::<u64>(),
            serde_json::from_str::<Value>(summary)?,
        );
        let sink = summary["summary"]["components"]
            .as_array()
            .and_then(|all| all.last());
        let got = &sink.context("the summary has no components")?["counts"]["executed"];
        ensure!(*got == words, "the sink got {got} records, of {words}");
        let rainband = Program::Command.path(shell);
        let export = cmd!(
            shell,
            "{rainband} state export bench/topologies/w1.yaml --component count"
        );
        let entries = state.pass_to(export.env("INPUT", &self.path)).read()?;
        let entries = entries
            .lines()
            .map(|line| serde_json::from_str(line).map(|Entry { key, value }| (key, value)));
        ensure!(
            entries.collect::<Result<BTreeMap<_, _>, _>>()? == self.counts,
            "the stored counts are wrong"
        );
        Ok(words)
    }
}

pub fn write_one_line(directory: &Path) -> Result<PathBuf> {
    let path = directory.join("one.log");
    fs::write(
        &path,
        "192.0.2.1 - - [01/Mar/2025:00:00:00 +0000] \"GET / HTTP/1.1\" 200 5\n",
    )?;
    Ok(path)
}

pub fn check_statuses(output: &str, truth: &BTreeMap<u16, u64>) -> Result<()> {
    #[derive(Deserialize)]
    struct Count {
        status: u16,
        requests: u64,
    }
    let counts = output.lines().map(|line| {
        serde_json::from_str(line).map(|Count { status, requests }| (status, requests))
    });
    let counts = counts.collect::<Result<BTreeMap<_, _>, _>>()?;
    ensure!(counts == *truth, "expected {truth:?}, got {counts:?}");
    Ok(())
}
