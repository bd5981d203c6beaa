//! `run`.

use std::time::Duration;

use clap::Args;
use serde_json::json;

use crate::allowances::Allowances;
use crate::output::say;
use crate::subject::Subject;
use crate::{Builder, ConsoleOptions, Output, Problem, Purpose, wait_with_progress};

/// The options of `run`.
#[derive(Args)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub struct Options<A: Args> {
    #[command(flatten)]
    subject: Subject<A>,
    /// Stop cleanly after this time, such as 10s or 5m
    #[arg(long = "for", value_name = "TIME", value_parser = humantime::parse_duration)]
    limit: Option<Duration>,
    #[command(flatten)]
    allowances: Allowances,

    #[command(flatten)]
    console: ConsoleOptions,
}

impl<A: Args> Options<A> {
    pub(crate) fn execute(self, builder: &dyn Builder<A>, out: &mut Output) -> Result<(), Problem> {
        let topology = self.subject.build(builder, Purpose::Run)?;
        self.allowances.grant(&topology)?;
        let console = self.console.open()?;
        let running = topology.start_with_signals()?;
        let (control, serving) = (running.control(), console.serve(&running));
        let summary = wait_with_progress(running, self.limit)?;
        drop(serving);
        if out.is_json {
            return out.json(&json!({ "summary": summary, "stopped": control.was_stopped() }));
        }
        say(&summary);
        if summary.dead_letters() > 0 {
            say("Some records were rejected: the command `dead-letters list` says why.");
        }
        let resumes = summary
            .transactions
            .is_some_and(|all| all.directory.is_some());
        match (control.was_stopped(), resumes) {
            (false, _) => {}
            (true, false) => say("Stopped early: the results cover what had been read."),
            (true, true) => {
                say("Stopped early: the next run goes on from here, with any open windows.")
            }
        }
        Ok(())
    }
}
