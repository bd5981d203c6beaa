//! `tap`.

use std::io::Write;
use std::time::{Duration, Instant};

use clap::Args;
use rainband_console::ClientError;
use rainband_console::model::{Sample, SampledTuple};
use rainband_core::Time;
use serde_json::{Value, json};

use crate::console_options::Remote;
use crate::output::{harmless, say};
use crate::{Output, Problem};

const ASK_EVERY: Duration = Duration::from_millis(200);

/// The options of `tap`.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Options {
    /// The component whose emits to print; of a sink, its input
    component: String,
    /// Only this stream
    #[arg(long, value_name = "NAME")]
    stream: Option<String>,
    /// Print a bolt's input, and not its emits
    #[arg(long)]
    input: bool,
    /// End after this many tuples
    #[arg(long, short = 'n', value_name = "N")]
    count: Option<usize>,
    /// End after this time, such as 10s
    #[arg(long = "for", value_name = "TIME", value_parser = humantime::parse_duration)]
    limit: Option<Duration>,
    #[command(flatten)]
    remote: Remote,
}

impl Options {
    pub(crate) fn execute(self, out: &mut Output) -> Result<(), Problem> {
        let (client, started) = (self.remote.client()?, Instant::now());
        let side = self.input.then(|| ("side", "received".into()));
        let query = Vec::from_iter(
            side.into_iter()
                .chain(self.stream.map(|name| ("stream", name))),
        );
        let (mut after, mut left) = (
            client.sample(&self.component, &query)?.next,
            self.count.unwrap_or(usize::MAX),
        );
        while left > 0 && self.limit.is_none_or(|limit| started.elapsed() < limit) {
            std::thread::sleep(ASK_EVERY);
            let Sample { tuples, next } = match client.sample(
                &self.component,
                &[&query[..], &[("after", after.to_string())]].concat(),
            ) {
                Err(ClientError::Unreachable { .. }) => {
                    say("The console has gone, as it does when its run ends.");
                    break;
                }
                answer => answer?,
            };
            for tuple in tuples.iter().take(left) {
                out.result(
                    &as_json(tuple),
                    harmless(format_args!(
                        "{}{}",
                        tuple.tuple,
                        if tuple.is_cut { "…" } else { "" }
                    )),
                )?;
            }
            out.flush()?;
            (after, left) = (next, left.saturating_sub(tuples.len()));
        }
        Ok(())
    }
}

/// A tuple that is cut short is no JSON, so it stays text.
fn as_json(sampled: &SampledTuple) -> Value {
    let whole = serde_json::from_str::<Value>(&sampled.tuple)
        .ok()
        .filter(|_| !sampled.is_cut);
    let (name, tuple) = whole.map_or_else(
        || ("beginning", sampled.tuple.as_str().into()),
        |tuple| ("tuple", tuple),
    );
    json!({ "time": Time(sampled.time).to_string(), "task": sampled.task, "stream": sampled.stream, name: tuple })
}
