//! The read-only routes of Storm's UI API, for monitoring scripts that exist. The process stands for
//! a cluster with one Nimbus, one supervisor, and one worker that has the only topology.

mod cluster;
mod component;
mod topology;

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::IntoParams;

use super::refusal::Refused;
use super::{Routes, Run};
use crate::model::Phase;
use crate::monitor::{Reading, Snapshot, phase};

/// Storm's first slot. There is nothing at it.
const WORKER_PORT: u16 = 6700;
const WINDOWS: [Window; 4] = [
    Window(Some(600)),
    Window(Some(10_800)),
    Window(Some(86_400)),
    Window(None),
];

pub(super) fn routes() -> Routes {
    cluster::routes()
        .merge(topology::routes())
        .merge(component::routes())
}

#[derive(Deserialize, IntoParams)]
struct Asked {
    /// In seconds, or `:all-time`, which is the default.
    window: Option<String>,
}

/// The last so many seconds, or all of the run.
#[derive(Clone, Copy)]
struct Window(Option<u64>);

impl Asked {
    fn window(&self) -> Result<Window, Refused> {
        let seconds = self
            .window
            .as_deref()
            .filter(|&window| window != ":all-time")
            .map(str::parse)
            .transpose();
        let wrong = |_| {
            Refused::new(
                StatusCode::BAD_REQUEST,
                "the window must be seconds, or `:all-time`",
            )
        };
        seconds.map(Window).map_err(wrong)
    }
}

impl Window {
    fn name(self) -> String {
        self.0
            .map_or(":all-time".into(), |seconds| seconds.to_string())
    }

    fn pretty(self) -> String {
        self.0.map_or("All time".into(), pretty)
    }

    fn fields(self) -> Value {
        json!({ "window": self.name(), "windowPretty": self.pretty() })
    }
}

/// The run at one moment, in Storm's terms.
struct Storm<'a> {
    run: &'a Run,
    latest: Arc<Snapshot>,
}

/// What a component, or several, did in a window.
#[derive(Clone, Copy, Default)]
struct Done {
    emitted: u64,
    transferred: u64,
    acked: u64,
    failed: u64,
    executed: u64,
    timed: u64,
    took: Duration,
    /// The mean share of the time that a task was at work.
    busy: f64,
}

impl<'a> Storm<'a> {
    fn of(run: &'a Run) -> Self {
        Self {
            run,
            latest: run.board.latest(),
        }
    }

    /// The topology's name does as well as its id, which changes with each run.
    fn with_id(run: &'a Run, id: &str) -> Result<Self, Refused> {
        let storm = Self::of(run);
        match id == storm.id() || id == storm.latest.status.name {
            true => Ok(storm),
            false => Err(Refused::new(
                StatusCode::NOT_FOUND,
                format!("no topology has the id `{id}`"),
            )),
        }
    }

    fn id(&self) -> String {
        format!(
            "{}-1-{}",
            self.latest.status.name,
            self.latest.status.started / 1000
        )
    }

    fn status(&self) -> &'static str {
        match phase(self.run.control.phase()) {
            Phase::Starting | Phase::Active | Phase::Answering => "ACTIVE",
            Phase::Inactive => "INACTIVE",
            Phase::Stopping | Phase::Finished => "KILLED",
        }
    }

    fn tasks(&self) -> usize {
        self.latest
            .status
            .components
            .iter()
            .map(|component| component.tasks)
            .sum()
    }

    fn uptime(&self) -> Value {
        let seconds = self.latest.status.uptime as u64;
        json!({ "uptime": pretty(seconds), "uptimeSeconds": seconds })
    }

    fn done(&self, components: impl IntoIterator<Item = usize>, window: Window) -> Done {
        let (history, mut done) = (self.run.board.history.lock(), Done::default());
        for at in components {
            let (now, _) = history.before(at, Duration::ZERO);
            let (then, ago) =
                history.before(at, window.0.map_or(Duration::MAX, Duration::from_secs));
            let grown = |count: fn(&Reading) -> u64| count(&now).saturating_sub(count(&then));
            done.emitted += grown(|it| it.counts.emitted);
            done.transferred += grown(|it| it.transferred);
            done.acked += grown(|it| it.counts.acked);
            done.failed += grown(|it| it.counts.failed);
            done.executed += grown(|it| it.counts.executed);
            done.timed += grown(|it| it.latency_total.0);
            done.took += now.latency_total.1.saturating_sub(then.latency_total.1);
            let time = ago.as_secs_f64().max(1.0) * self.latest.status.components[at].tasks as f64;
            done.busy = now.busy.saturating_sub(then.busy).as_secs_f64() / time;
        }
        done
    }
}

impl Done {
    /// The mean, in milliseconds.
    fn latency(self) -> f64 {
        1e3 * self.took.as_secs_f64() / self.timed.max(1) as f64
    }

    fn counts(self) -> Value {
        json!({ "emitted": self.emitted, "transferred": self.transferred, "acked": self.acked, "failed": self.failed })
    }

    fn of_spout(self) -> Value {
        join([
            self.counts(),
            json!({ "completeLatency": decimal(self.latency()) }),
        ])
    }

    fn of_bolt(self) -> Value {
        let latency = decimal(self.latency());
        let own = json!({ "executed": self.executed, "capacity": decimal(self.busy), "executeLatency": latency, "processLatency": latency });
        join([self.counts(), own])
    }
}

/// The fields of all these objects. Later ones win.
fn join<const N: usize>(objects: [Value; N]) -> Value {
    let fields = |object| match object {
        Value::Object(fields) => fields,
        _ => unreachable!("they are all written as objects"),
    };
    objects.into_iter().flat_map(fields).collect()
}

/// Resources, which nothing here requests or is assigned.
fn zeros(names: &[&str]) -> Value {
    names.iter().map(|&name| (name, 0.0)).collect()
}

/// Storm gives most fractions as text.
fn decimal(number: f64) -> String {
    format!("{number:.3}")
}

/// Such as "1h 0m 5s".
fn pretty(seconds: u64) -> String {
    let units = [
        (seconds / 86_400, 'd'),
        (seconds / 3600 % 24, 'h'),
        (seconds / 60 % 60, 'm'),
        (seconds % 60, 's'),
    ];
    let shown = units.into_iter().skip_while(|&(count, _)| count == 0);
    Vec::from_iter(shown.map(|(count, unit)| format!("{count}{unit}"))).join(" ")
}

fn encoded(name: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(name, RESERVED).to_string()
}

fn host() -> String {
    sysinfo::System::host_name().unwrap_or("localhost".into())
}
