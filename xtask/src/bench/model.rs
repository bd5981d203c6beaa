//! Checks the outputs of a query against those of the model in `bench/workloads`.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use xshell::Shell;

use super::job::Query;
use super::program::Program;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Totals {
    #[serde(default = "one")]
    outputs: u64,
    checksum: u64,
}

fn one() -> u64 {
    1
}

/// Remembers the model's answers for the whole series.
#[derive(Default)]
pub struct Model(HashMap<Query, Totals>);

impl Model {
    /// Runs the model as a child, since its memory would otherwise count in every later peak.
    pub fn expected(&mut self, shell: &Shell, query: Query) -> Result<Totals> {
        Ok(match self.0.entry(query) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => {
                let json = shell
                    .cmd(Program::QueryModel.path(shell))
                    .args(query.arguments.split(' '))
                    .arg(query.events_argument())
                    .read()?;
                *unknown.insert(serde_json::from_str(&json)?)
            }
        })
    }
}

impl Totals {
    /// Fails unless the lines of an engine's report add up to these totals. One that gives no
    /// number of outputs is an output itself.
    pub fn check(self, report: &str) -> Result<()> {
        let mut reported = Self::default();
        for line in report.lines() {
            let part: Self = serde_json::from_str(line).context("the report has no totals")?;
            reported.outputs += part.outputs;
            reported.checksum = reported.checksum.wrapping_add(part.checksum);
        }
        ensure!(
            reported == self,
            "the model has {self:?}, but the run {reported:?}"
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_exact_totals_pass() {
        let expected = Totals {
            outputs: 3,
            checksum: u64::MAX,
        };
        let check = |outputs: u64, checksum: u64| {
            expected.check(&format!(
                r#"{{"per_second":1,"outputs":{outputs},"checksum":{checksum}}}"#
            ))
        };
        assert!(check(3, u64::MAX).is_ok());
        assert!(check(2, u64::MAX).is_err());
        assert!(check(3, u64::MAX - 1).is_err());
        assert!(expected.check(r#"{"per_second":1}"#).is_err());
    }
}
