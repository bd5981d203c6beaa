//! `logs`.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use clap::Args;
use rainband_console::cluster::{Logs, Positions};
use serde_json::json;

use super::Named;
use crate::output::{count, harmless, say};
use crate::{Output, Problem};

const ASK_EVERY: Duration = Duration::from_millis(500);

/// The options of `logs`.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Options {
    #[command(flatten)]
    topology: Named,
    /// So many of each worker's last lines
    #[arg(long, short = 'n', value_name = "N", default_value_t = 100)]
    lines: usize,
    /// Go on printing what they write
    #[arg(long, short)]
    follow: bool,
    /// Print the records that the topology has rejected, instead
    #[arg(long, conflicts_with_all = ["lines", "follow"])]
    dead_letters: bool,
}

impl Options {
    pub(super) fn execute(self, out: &mut Output) -> Result<(), Problem> {
        if self.dead_letters {
            return dead_letters(&self.topology, out);
        }
        let Named { name, address } = &self.topology;
        let (mut after, mut known_missing) = (Positions::new(), BTreeMap::new());
        loop {
            let Logs { logs, missing } = address.ask(|it| it.logs(name, self.lines, &after))?;
            for (node, cause) in missing
                .iter()
                .filter(|(node, _)| !known_missing.contains_key(*node))
            {
                say(format_args!(
                    "warn: the logs on {node} are left out: {cause}"
                ));
            }
            known_missing = missing;
            for log in logs {
                let (node, worker) = (&log.node, log.worker);
                for line in log.text.lines() {
                    out.result(
                        &json!({ "node": node, "worker": worker, "line": line }),
                        harmless(format_args!("{worker}@{node} | {line}")),
                    )?;
                }
                after.entry(log.node).or_default().insert(worker, log.end);
            }
            if !self.follow {
                return Ok(());
            }
            out.flush()?;
            std::thread::sleep(ASK_EVERY);
        }
    }
}

fn dead_letters(Named { name, address }: &Named, out: &mut Output) -> Result<(), Problem> {
    let letters = address.ask(|it| it.dead_letters(name))?;
    for it in &letters {
        let text = format_args!(
            "{}, {}: {}\n    {}",
            it.time, it.component, it.cause, it.content
        );
        out.result(it, harmless(text))?;
    }
    out.flush()?;
    say(count(letters.len(), "dead letter"));
    Ok(())
}
