//! Says what is wrong with a run, and whose fault it is.

use std::cmp::Reverse;
use std::time::Duration;

use rainband_core::Role;
use rainband_core::operate::{
    ComponentView, Incident, InputOutline, Observation, TaskView, Trouble,
};

use super::words::{because, percent, span, titled};
use super::{History, Recent, bottleneck, stalls};
use crate::model::{ComponentDetail, Finding, Health};

/// Below this share of its tuples, what goes wrong in a component is mentioned, and no more.
const TOLERATED: f64 = 0.01;
/// A watermark that stands for this long, while tuples come, is mentioned.
const STANDING: Duration = Duration::from_secs(60);

pub(super) struct Verdict {
    /// The worst first.
    pub findings: Vec<Finding>,
    pub bottleneck: Option<String>,
}

pub(super) fn finding(health: Health, component: &ComponentView, message: String) -> Finding {
    Finding {
        health,
        component: Some(component.node.name.clone()),
        message,
    }
}

pub(super) fn readers<'a>(
    now: &'a Observation,
    of: &'a ComponentView,
) -> impl Iterator<Item = &'a ComponentView> {
    let reads = |input: &InputOutline| input.from == of.node.name && input.grouping != "query";
    now.components
        .iter()
        .filter(move |reader| reader.node.inputs.iter().any(reads))
}

pub(super) fn diagnose(
    recent: Recent<'_>,
    details: &[ComponentDetail],
    history: &History,
) -> Verdict {
    let all = &recent.now().components;
    let mut findings = stalls::find(recent);
    let is_stalled = !findings.is_empty();
    for (at, view) in all.iter().enumerate() {
        if findings
            .iter()
            .all(|stall| stall.component.as_ref() != Some(&view.node.name))
        {
            findings.extend(failures(recent, at, details));
        }
        findings.extend(standing_watermark(all, at, history).filter(|_| !is_stalled));
    }
    findings.extend(unsettled(recent.now(), details));
    findings.extend(stalls::setbacks(recent).filter(|_| !is_stalled));
    // All that is before a stall is held back by it.
    let bottleneck = match is_stalled {
        true => findings[0].component.clone(),
        false => bottleneck::find(recent, details)
            .and_then(|found| findings.push_mut(found).component.clone()),
    };
    findings.sort_by_key(|finding| Reverse(finding.health));
    Verdict {
        findings,
        bottleneck,
    }
}

fn latest(view: &ComponentView, list: fn(&TaskView) -> &Vec<Incident>) -> Option<&str> {
    let last = view.tasks.iter().filter_map(|task| list(task).last());
    last.max_by_key(|incident| incident.time)
        .map(|incident| &*incident.cause)
}

fn failures(recent: Recent<'_>, at: usize, details: &[ComponentDetail]) -> Vec<Finding> {
    let view = &recent.now().components[at];
    let rejections = |seen: &Observation| {
        seen.components[at]
            .tasks
            .iter()
            .map(|task| task.rejections)
            .sum::<u64>()
    };
    let (mut rates, who) = (details[at].component.figures.rates, titled(view));
    rates.rejected = recent.rate((rejections(recent.now()) - rejections(recent.then())) as f64);
    let (error, letter) = (
        latest(view, |task| &task.errors),
        latest(view, |task| &task.dead_letters),
    );
    let bolts = || {
        details
            .iter()
            .map(|it| &it.component)
            .filter(|it| it.figures.rates.executed > 0.0)
    };
    let (ended, failed) = (rates.acked + rates.failed, rates.failed - rates.timed_out);
    // Each is a rate, the rate that it is a share of, two words for it, and a cause.
    let kinds = match view.node.role {
        _ if view.is_function => vec![
            (failed, ended, "fails", "calls", None),
            (rates.timed_out, ended, "has timeouts on", "calls", None),
        ],
        Role::Spout => {
            // A bolt that fails tuples is named itself, and its spout is not at fault.
            let is_explained = bolts().any(|bolt| bolt.figures.rates.failed > 0.0);
            let failed = if is_explained { 0.0 } else { failed };
            let read = rates.emitted + rates.rejected;
            vec![
                (rates.timed_out, ended, "has timeouts on", "tuples", None),
                (failed, ended, "has fails on", "tuples", None),
                (rates.rejected, read, "rejects", "records", letter),
            ]
        }
        Role::Bolt => vec![
            (rates.failed, rates.executed, "fails", "input", error),
            (rates.rejected, rates.executed, "rejects", "input", letter),
            (
                rates.retried,
                rates.executed,
                "has to try again on",
                "input",
                error,
            ),
        ],
    };
    let found =
        kinds
            .into_iter()
            .filter(|(rate, ..)| *rate > 0.0)
            .map(|(rate, all, verb, noun, cause)| {
                let share = rate / all.max(rate);
                let health = if share < TOLERATED {
                    Health::Healthy
                } else {
                    Health::Failing
                };
                finding(
                    health,
                    view,
                    format!(
                        "{who} {verb} {} of its {noun}{}",
                        percent(share),
                        because(cause)
                    ),
                )
            });
    let mut found = Vec::from_iter(found);
    if rates.panics > 0.0 {
        let errors = view.tasks.iter().flat_map(|task| &task.errors);
        let panic = errors
            .filter(|it| it.cause.contains("panicked"))
            .max_by_key(|it| it.time);
        let cause = panic.map(|panic| panic.cause.trim_start_matches("panicked: "));
        found.push(finding(
            Health::Failing,
            view,
            format!("{who} panics{}", because(cause)),
        ));
    }
    let mut troubles = view.tasks.iter().filter_map(|task| task.trouble.as_ref());
    let is_fresh = |trouble: &&Trouble| {
        trouble.last >= recent.then().elapsed || stalls::goes_on(recent.now(), trouble)
    };
    if let Some(Trouble { cause, .. }) = troubles.find(is_fresh).filter(|_| found.is_empty()) {
        found.push(finding(
            Health::Failing,
            view,
            format!("{who} is trying again{}", because(Some(cause))),
        ));
    }
    found
}

/// When a spout's tuples time out: the bolt after it that has kept the most.
fn unsettled(now: &Observation, details: &[ComponentDetail]) -> Option<Finding> {
    let times_out = |(view, detail): &(&ComponentView, &ComponentDetail)| {
        let rates = detail.component.figures.rates;
        !view.is_function && rates.timed_out > TOLERATED * (rates.acked + rates.failed)
    };
    let mut reached = Vec::from_iter(
        now.components
            .iter()
            .zip(details)
            .filter(times_out)
            .map(|(view, _)| view),
    );
    let mut next = 0;
    while let Some(&from) = reached.get(next) {
        for reader in readers(now, from) {
            if reached
                .iter()
                .all(|view| view.node.name != reader.node.name)
            {
                reached.push(reader);
            }
        }
        next += 1;
    }
    let kept = |view: &ComponentView| -> u64 {
        let counts = view.tasks.iter().map(|task| task.counts);
        counts
            .map(|it| {
                it.executed
                    .saturating_sub(it.acked + it.failed + it.rejected)
            })
            .sum()
    };
    let view = reached
        .into_iter()
        .max_by_key(|view| kept(view))
        .filter(|view| kept(view) > 0)?;
    let message = format!(
        "{} has neither acked nor failed {} of its inputs",
        titled(view),
        kept(view)
    );
    Some(finding(Health::Failing, view, message))
}

/// For a source whose watermark is the lowest of all, and has not moved while tuples came.
fn standing_watermark(all: &[ComponentView], at: usize, history: &History) -> Option<Finding> {
    let sources = || (0..all.len()).filter(|&at| all[at].node.role == Role::Spout);
    let now = |at| history.before(at, Duration::ZERO).0;
    let watermark = now(at)
        .watermark
        .filter(|_| all[at].node.role == Role::Spout)?;
    let (then, ago) = history.before(at, STANDING);
    let has_input = sources().any(|at| {
        now(at).watermark.is_some()
            && now(at).counts.emitted > history.before(at, STANDING).0.counts.emitted
    });
    let is_lowest = sources().filter_map(|at| now(at).watermark).min() == Some(watermark);
    let bolts = (0..all.len()).filter(|&at| all[at].node.role == Role::Bolt);
    let holds_back = bolts
        .filter_map(|at| now(at).watermark)
        .any(|theirs| theirs <= watermark);
    (then.watermark == Some(watermark) && has_input && is_lowest && holds_back).then(|| {
        let message = format!("the watermark of {} has stood at {watermark} for {} or more, and no later window closes", titled(&all[at]), span(ago));
        finding(Health::Healthy, &all[at], message)
    })
}
