//! From recent looks to the figures that the API gives.

use std::collections::BTreeSet;

use rainband_core::operate::{self, ComponentView, TaskView};
use rainband_core::{Counts, Guarantee, Role, Time};

use super::Recent;
use super::diagnosis::Verdict;
use crate::model::{
    Component, ComponentDetail, Edge, Figures, Health, HotKey, Kind, Lag, Latency, Phase,
    StateSize, Status, Transactions, Tuples,
};

/// Each count's name, and what it is of.
pub(crate) fn count_rows(counts: Tuples<u64>) -> [(&'static str, &'static str, u64); 9] {
    [
        (
            "executed",
            "Inputs that a bolt has dealt with",
            counts.executed,
        ),
        (
            "emitted",
            "Tuples emitted, replays included",
            counts.emitted,
        ),
        (
            "acked",
            "A spout's completed trees; a bolt's acked inputs",
            counts.acked,
        ),
        (
            "failed",
            "A spout's failed trees; a bolt's failed inputs",
            counts.failed,
        ),
        (
            "timed_out",
            "A spout's trees that ran out of time",
            counts.timed_out,
        ),
        (
            "replayed",
            "Tuples that were emitted again",
            counts.replayed,
        ),
        (
            "retried",
            "Calls that were tried again in place",
            counts.retried,
        ),
        (
            "rejected",
            "Records that went to the dead letters",
            counts.rejected,
        ),
        ("panics", "Panics that were caught", counts.panics),
    ]
}

fn tuples<N: utoipa::ToSchema>(of: impl Fn(fn(Counts) -> u64) -> N) -> Tuples<N> {
    Tuples {
        executed: of(|counts| counts.executed),
        emitted: of(|counts| counts.emitted),
        acked: of(|counts| counts.acked),
        failed: of(|counts| counts.failed),
        timed_out: of(|counts| counts.timed_out),
        replayed: of(|counts| counts.replayed),
        retried: of(|counts| counts.retried),
        rejected: of(|counts| counts.rejected),
        panics: of(|counts| counts.panics),
    }
}

pub(crate) fn latency(latency: rainband_core::Latency) -> Option<Latency> {
    (latency.count > 0).then_some(Latency {
        p50: latency.p50.as_secs_f64(),
        p99: latency.p99.as_secs_f64(),
        max: latency.max.as_secs_f64(),
    })
}

pub(crate) fn phase(phase: operate::Phase) -> Phase {
    match phase {
        operate::Phase::Starting => Phase::Starting,
        operate::Phase::Active => Phase::Active,
        operate::Phase::Inactive => Phase::Inactive,
        operate::Phase::Answering => Phase::Answering,
        operate::Phase::Stopping => Phase::Stopping,
        operate::Phase::Finished => Phase::Finished,
    }
}

/// The count whose rate is a component's throughput.
pub(super) fn throughput_of(component: &ComponentView) -> fn(Counts) -> u64 {
    match kind(component) {
        Kind::Function => |counts| counts.acked + counts.failed,
        Kind::Spout => |counts| counts.emitted,
        Kind::Bolt | Kind::Sink => |counts| counts.executed,
    }
}

/// Of some of a component's tasks together.
fn figures(
    recent: Recent<'_>,
    at: usize,
    tasks: std::ops::Range<usize>,
    took: rainband_core::Latency,
) -> Figures {
    let [now, then] =
        [recent.now(), recent.then()].map(|seen| &seen.components[at].tasks[tasks.clone()]);
    let sum = |tasks: &[TaskView], count: fn(Counts) -> u64| {
        tasks.iter().map(|task| count(task.counts)).sum::<u64>()
    };
    let rates = tuples(|count| recent.rate((sum(now, count) - sum(then, count)) as f64));
    let busy = (now.iter().zip(then))
        .map(|(now, then)| recent.rate(now.busy.saturating_sub(then.busy).as_secs_f64()));
    let fill = |task: usize| {
        let fills = recent
            .0
            .iter()
            .map(|seen| seen.components[at].tasks[task].queue_fill);
        fills.sum::<f64>() / recent.0.len() as f64
    };
    let bytes = now
        .iter()
        .filter_map(|task| task.survey.state_bytes)
        .reduce(|a, b| a + b);
    Figures {
        throughput: {
            let moved = throughput_of(&recent.now().components[at]);
            recent.rate((sum(now, moved) - sum(then, moved)) as f64)
        },
        rates,
        totals: tuples(|count| sum(now, count)),
        busy: busy.fold(0.0, f64::max).min(1.0),
        queued: now.iter().map(|task| task.queued).sum(),
        queue_fill: tasks.map(fill).fold(0.0, f64::max),
        latency: latency(took),
        state: bytes.map(|bytes| StateSize {
            keys: now.iter().map(|task| task.survey.keys).sum(),
            bytes,
        }),
        watermark: now.iter().filter_map(|task| Some(task.watermark?.0)).min(),
        trouble: now
            .iter()
            .find_map(|task| Some(task.trouble.as_ref()?.cause.clone())),
    }
}

fn kind(component: &ComponentView) -> Kind {
    match component.node.role {
        _ if component.is_function => Kind::Function,
        _ if component.node.is_sink => Kind::Sink,
        Role::Spout => Kind::Spout,
        Role::Bolt => Kind::Bolt,
    }
}

pub(super) fn detail(recent: Recent<'_>, at: usize, hot_keys: Vec<HotKey>) -> ComponentDetail {
    let all = &recent.now().components;
    let (view, count) = (&all[at], all[at].node.tasks);
    let tasks = Vec::from_iter(
        (0..count).map(|task| figures(recent, at, task..task + 1, view.tasks[task].latency)),
    );
    let figures = figures(recent, at, 0..count, view.latency);
    let highest = tasks.iter().map(|task| task.throughput).fold(0.0, f64::max);
    let read = all
        .iter()
        .flat_map(|reader| &reader.node.inputs)
        .filter(|input| input.from == view.node.name);
    let streams = BTreeSet::from_iter(
        read.map(|input| input.stream)
            .chain((!view.node.is_sink).then_some("default")),
    );
    let counters = view
        .counters
        .iter()
        .map(|(name, &count)| (name.clone(), count as f64));
    ComponentDetail {
        component: Component {
            name: view.node.name.clone(),
            kind: kind(view),
            tasks: count,
            health: Health::Healthy,
            is_queryable: view.is_queryable,
            skew: (count > 1 && highest > 0.0).then(|| highest * count as f64 / figures.throughput),
            lag: view.lag.map(|lag| {
                let (amount, unit) = match lag {
                    rainband_core::Lag::Records(amount) => (amount, "records"),
                    rainband_core::Lag::Bytes(amount) => (amount, "bytes"),
                };
                Lag {
                    amount,
                    unit: unit.into(),
                }
            }),
            figures,
        },
        tasks,
        hot_keys,
        streams: streams.into_iter().map(Into::into).collect(),
        metrics: counters
            .chain(view.gauges.clone())
            .filter(|(_, value)| value.is_finite())
            .collect(),
    }
}

fn edges(recent: Recent<'_>) -> Vec<Edge> {
    let mut edges = Vec::new();
    for (now, then) in recent
        .now()
        .components
        .iter()
        .zip(&recent.then().components)
    {
        for (at, input) in now.node.inputs.iter().enumerate() {
            // A step makes one query for each tuple of its only input.
            let at = if input.grouping == "query" { 0 } else { at };
            let received = |view: &ComponentView| {
                view.tasks
                    .iter()
                    .filter_map(|task| task.received.get(at))
                    .sum::<u64>()
            };
            edges.push(Edge {
                from: input.from.clone(),
                to: now.node.name.clone(),
                stream: input.stream.into(),
                grouping: input.grouping.into(),
                rate: recent.rate((received(now) - received(then)) as f64),
            });
        }
    }
    edges
}

pub(super) fn status(
    recent: Recent<'_>,
    started: Time,
    details: &[ComponentDetail],
    verdict: Verdict,
) -> Status {
    let (now, then) = (recent.now(), recent.then());
    let components = Vec::from_iter(details.iter().map(|detail| detail.component.clone()));
    let spouts = || {
        components
            .iter()
            .filter(|it| it.kind == Kind::Spout)
            .map(|it| it.figures.totals)
    };
    let guarantee = match now.guarantee {
        Some(Guarantee::ExactlyOnce) => "exactly once",
        Some(Guarantee::AtLeastOnce) => "at least once",
        None if spouts().any(|totals| totals.acked + totals.failed > 0) => "at least once",
        _ => "at most once",
    };
    let transactions = now.transactions.as_ref().zip(then.transactions.as_ref());
    Status {
        name: now.name.clone(),
        version: env!("CARGO_PKG_VERSION").into(),
        guarantee: guarantee.into(),
        started: started.0,
        uptime: now.elapsed.as_secs_f64(),
        threads: now.threads,
        phase: phase(now.phase),
        health: verdict
            .findings
            .first()
            .map_or(Health::Healthy, |worst| worst.health),
        findings: verdict.findings,
        bottleneck: verdict.bottleneck,
        edges: edges(recent),
        transactions: transactions.map(|(now, then)| Transactions {
            last: now.summary.last,
            decided: now.summary.decided,
            rate: recent.rate((now.summary.decided - then.summary.decided) as f64),
            rollbacks: now.summary.rollbacks,
            stored_bytes: now.summary.stored_bytes,
            store_latency: latency(now.summary.store_latency).unwrap_or_default(),
        }),
        functions: (components.iter().filter(|it| it.kind == Kind::Function))
            .map(|it| it.name.clone())
            .collect(),
        components,
    }
}
