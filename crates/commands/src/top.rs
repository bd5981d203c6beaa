//! `top`.

use std::io::Write;
use std::time::Duration;

use clap::Args;
use console::{Alignment, Style, Term, truncate_str};
use indicatif::HumanBytes;
use rainband_console::ClientError;
use rainband_console::model::{Component, Health, Status};

use crate::console_options::Remote;
use crate::output::{one_line, say};
use crate::{Output, Problem, table};

const REDRAW_EVERY: Duration = Duration::from_secs(1);
const WIDEST_NAME: usize = 32;

/// The options of `top`.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Options {
    /// Print the figures once, as it does without a terminal
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    remote: Remote,
}

impl Options {
    pub(crate) fn execute(self, out: &mut Output) -> Result<(), Problem> {
        let (client, terminal) = (self.remote.client()?, Term::stdout());
        let mut status = client.status()?;
        if self.once || out.is_json || !terminal.is_term() {
            return out.result(&status, screen(&status).join("\n"));
        }
        loop {
            let (height, width) = terminal.size();
            // Each line is written over the old one, so nothing flickers.
            write!(out, "\x1b[H")?;
            for line in screen(&status)
                .iter()
                .take(usize::from(height).saturating_sub(1))
            {
                writeln!(
                    out,
                    "{}\x1b[K",
                    truncate_str(line, usize::from(width).saturating_sub(1), "…")
                )?;
            }
            write!(out, "\x1b[J")?;
            out.flush()?;
            std::thread::sleep(REDRAW_EVERY);
            status = match client.status() {
                Err(ClientError::Unreachable { .. }) => {
                    say("The console has gone, as it does when its run ends.");
                    return Ok(());
                }
                // A cluster's topology is between two rounds.
                Err(ClientError::Refused { status: 503, .. }) => status,
                answer => answer?,
            };
        }
    }
}

type Column = (&'static str, fn(&Component) -> Option<String>);

/// A column that is empty for every component is left out.
const COLUMNS: [Column; 11] = [
    ("tasks", |it| Some(it.tasks.to_string())),
    ("tuples/s", |it| Some(amount(it.figures.throughput))),
    ("busy", |it| {
        Some(format!("{:.0}%", 100.0 * it.figures.busy))
    }),
    ("queued", |it| nonzero(it.figures.queued)),
    ("p99", |it| {
        Some(format!(
            "{:.0?}",
            Duration::try_from_secs_f64(it.figures.latency?.p99).ok()?
        ))
    }),
    ("failed", |it| nonzero(it.figures.totals.failed)),
    ("timed out", |it| nonzero(it.figures.totals.timed_out)),
    ("rejected", |it| nonzero(it.figures.totals.rejected)),
    ("skew", |it| Some(format!("{:.1}", it.skew?))),
    ("state", |it| {
        Some(HumanBytes(it.figures.state?.bytes).to_string())
    }),
    ("lag", |it| {
        it.lag.as_ref().map(|lag| match &*lag.unit {
            "bytes" => HumanBytes(lag.amount).to_string(),
            _ => amount(lag.amount as f64),
        })
    }),
];

fn screen(status: &Status) -> Vec<String> {
    let uptime = humantime::format_duration(Duration::from_secs(status.uptime as u64));
    let [health, phase] = [
        format!("{:?}", status.health),
        format!("{:?}", status.phase),
    ]
    .map(|it| it.to_lowercase());
    let mut heading = format!(
        "{}: {}, {phase}, {}, up {uptime}",
        one_line(&status.name),
        style(status.health).bold().apply_to(health),
        one_line(&status.guarantee)
    );
    heading.extend(
        status
            .transactions
            .iter()
            .map(|all| format!(", at transaction {}", all.last)),
    );
    let findings = status
        .findings
        .iter()
        .map(|it| style(it.health).apply_to(one_line(&it.message)).to_string());
    [heading]
        .into_iter()
        .chain(findings)
        .chain([String::new()])
        .chain(table(status))
        .collect()
}

fn table(status: &Status) -> Vec<String> {
    let name = |it: &Component| {
        let mark = if status.bottleneck.as_ref() == Some(&it.name) {
            " <"
        } else {
            ""
        };
        let name = truncate_str(&one_line(&it.name), WIDEST_NAME, "…").into_owned() + mark;
        Some(style(it.health).apply_to(name).to_string())
    };
    let column = |heading: &str, cell: &dyn Fn(&Component) -> Option<String>| {
        table::column(heading, status.components.iter().map(cell))
    };
    let columns = COLUMNS
        .iter()
        .filter_map(|(heading, cell)| column(heading, cell));
    let names = column("component", &name).map(|cells| (Alignment::Left, cells));
    let figures = columns.map(|cells| (Alignment::Right, cells));
    table::lines(names.into_iter().chain(figures))
}

fn style(health: Health) -> Style {
    match health {
        Health::Healthy => Style::new(),
        Health::Slow => Style::new().yellow(),
        Health::Failing | Health::Stalled => Style::new().red(),
    }
}

fn nonzero(count: u64) -> Option<String> {
    (count > 0).then(|| amount(count as f64))
}

fn amount(number: f64) -> String {
    match number {
        1e9.. => format!("{:.1}G", number / 1e9),
        1e6.. => format!("{:.1}M", number / 1e6),
        1e4.. => format!("{:.1}k", number / 1e3),
        _ if number < 10.0 && number.fract() > 0.0 => format!("{number:.1}"),
        _ => format!("{number:.0}"),
    }
}
