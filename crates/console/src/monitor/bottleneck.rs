//! Finds the component that holds the others back.

use rainband_core::operate::ComponentView;
use rainband_core::{Lag, Role};

use super::Recent;
use super::diagnosis::finding;
use super::words::{percent, titled};
use crate::model::{ComponentDetail, Figures, Finding, Health};

/// A task that is at work for this share of the time has none to spare.
const BUSY: f64 = 0.8;
const FULL: f64 = 0.5;
const SKEWED: f64 = 1.5;

type Pair<'a> = (&'a ComponentView, &'a ComponentDetail);

pub(super) fn find(recent: Recent<'_>, details: &[ComponentDetail]) -> Option<Finding> {
    if recent.0.len() < 3 {
        return None;
    }
    let all = || recent.now().components.iter().zip(details);
    let is_held_back = |view: &ComponentView| {
        let reads = |reader: &ComponentView| {
            reader
                .node
                .inputs
                .iter()
                .any(|input| input.from == view.node.name)
        };
        all().any(|(reader, detail)| reads(reader) && figures(detail).queue_fill >= FULL)
    };
    // A spout that blocks until it has something only seems to be at work.
    let is_working = |(view, detail): &Pair<'_>| {
        view.node.role == Role::Bolt || figures(detail).throughput > 10_000.0
    };
    let free = || all().filter(|(view, _)| view.node.role == Role::Bolt && !is_held_back(view));

    if let Some((view, detail)) =
        highest(free(), |it| figures(it).busy).filter(|(_, it)| figures(it).busy >= BUSY)
    {
        let message = format!(
            "{} is the bottleneck: it is at work {} of the time{}",
            titled(view),
            percent(figures(detail).busy),
            skew(detail) + &backlog(recent)
        );
        return Some(finding(Health::Slow, view, message));
    }
    let total: f64 = all()
        .filter(is_working)
        .map(|(_, detail)| threads_used(detail))
        .sum();
    if total >= BUSY * recent.now().threads as f64 {
        let (view, detail) = highest(all().filter(is_working), threads_used)?;
        let message = format!(
            "all threads are at work, and {} takes the most: {} of their time",
            titled(view),
            percent(threads_used(detail) / total)
        );
        return Some(finding(Health::Healthy, view, message));
    }
    let (view, detail) = highest(free(), |it| figures(it).queue_fill)
        .filter(|(_, it)| figures(it).queue_fill >= FULL)?;
    let message = format!(
        "{} is the bottleneck: its queue is {} full{}",
        titled(view),
        percent(figures(detail).queue_fill),
        skew(detail) + &backlog(recent)
    );
    Some(finding(Health::Slow, view, message))
}

fn figures(detail: &ComponentDetail) -> &Figures {
    &detail.component.figures
}

fn threads_used(detail: &ComponentDetail) -> f64 {
    detail.tasks.iter().map(|task| task.busy).sum()
}

fn highest<'a>(
    all: impl Iterator<Item = Pair<'a>>,
    of: impl Fn(&ComponentDetail) -> f64,
) -> Option<Pair<'a>> {
    all.max_by(|a, b| of(a.1).total_cmp(&of(b.1)))
}

/// More tasks would not help with one hot key.
fn skew(detail: &ComponentDetail) -> String {
    match detail
        .hot_keys
        .first()
        .filter(|_| detail.component.skew.is_some_and(|skew| skew >= SKEWED))
    {
        Some(hot) => {
            let key = &hot.key[..hot.key.floor_char_boundary(80)];
            format!(
                ", and its key {key} alone is {} of its input",
                percent(hot.share)
            )
        }
        None => String::new(),
    }
}

/// The source that is furthest behind, if its lag grows.
fn backlog(recent: Recent<'_>) -> String {
    let pairs = recent
        .now()
        .components
        .iter()
        .zip(&recent.then().components);
    let growing = pairs.filter_map(|(now, then)| match now.lag.zip(then.lag)? {
        (Lag::Records(lag), Lag::Records(earlier)) if lag > earlier => Some((lag, "records", now)),
        (Lag::Bytes(lag), Lag::Bytes(earlier)) if lag > earlier => Some((lag, "bytes", now)),
        _ => None,
    });
    let furthest = growing.max_by_key(|&(lag, ..)| lag);
    furthest.map_or(String::new(), |(lag, unit, view)| {
        format!(
            "; {} is {lag} {unit} behind, and losing ground",
            titled(view)
        )
    })
}
