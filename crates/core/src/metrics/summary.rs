use std::collections::BTreeMap;
use std::fmt;
use std::ops::Index;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::{Counts, Latencies, Latency, Metrics, TransactionSummary};
use crate::topology::{Component, Role};

/// The metrics of a run, so far or at its end. Index it by a component's name; it prints as a table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Time since the start.
    pub elapsed: Duration,
    /// The components, in the order in which they were added.
    pub components: Vec<ComponentSummary>,
    /// Set under exactly once. The components' counts then include what was rolled back.
    pub transactions: Option<TransactionSummary>,
    /// Where this run's dead letters are, if it has any.
    pub dead_letter_file: Option<PathBuf>,
}

/// The metrics of one component, over all of its tasks.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ComponentSummary {
    /// Its name.
    pub name: String,
    /// Spout or bolt.
    pub role: Role,
    /// The sum of `tasks`.
    pub counts: Counts,
    /// The counts of each task.
    pub tasks: Vec<Counts>,
    /// For a spout, from emit to ack. For a bolt, the time per input; fast inputs are timed in
    /// runs of about 0.1 ms, and each counts as the mean of its run.
    pub latency: Latency,
    /// Time spent in its code.
    pub busy: Duration,
    /// Why it is retrying, if it is.
    pub trouble: Option<String>,
    /// From [`Metrics::count`].
    pub counters: BTreeMap<String, u64>,
    /// From [`Metrics::gauge`]: the sum of each task's latest value.
    pub gauges: BTreeMap<String, f64>,
    /// From [`Metrics::time`].
    pub timers: BTreeMap<String, Latency>,
}

impl ComponentSummary {
    pub(crate) fn gather<'a>(
        component: &Component,
        tasks: impl Iterator<Item = &'a Metrics>,
    ) -> Self {
        let mut summary = Self {
            name: component.name.clone(),
            role: component.role,
            counts: Counts::default(),
            tasks: Vec::new(),
            latency: Latency::default(),
            busy: Duration::ZERO,
            trouble: None,
            counters: BTreeMap::new(),
            gauges: BTreeMap::new(),
            timers: BTreeMap::new(),
        };
        let mut latencies = Latencies::default();
        let mut timers = BTreeMap::<String, Latencies>::new();
        for task in tasks {
            let stats = task.lock();
            summary.counts += stats.counts;
            summary.tasks.push(stats.counts);
            summary.busy += stats.busy;
            summary.trouble = summary
                .trouble
                .or_else(|| Some(stats.trouble.as_ref()?.cause.clone()));
            latencies.add(&stats.latencies);
            stats.add_own_to(&mut summary.counters, &mut summary.gauges);
            for (name, timer) in &stats.timers {
                timers.entry(name.clone()).or_default().add(timer);
            }
        }
        summary.latency = latencies.percentiles();
        let timers = timers.into_iter();
        summary.timers = timers.map(|(name, t)| (name, t.percentiles())).collect();
        summary
    }
}

impl Summary {
    /// How many records were rejected, by all components.
    pub fn dead_letters(&self) -> u64 {
        self.components.iter().map(|c| c.counts.rejected).sum()
    }

    /// Whether no component is waiting to try something again.
    pub fn is_healthy(&self) -> bool {
        self.components.iter().all(|c| c.trouble.is_none())
            && self.transactions.iter().all(|t| t.trouble.is_none())
    }
}

impl Index<&str> for Summary {
    type Output = ComponentSummary;

    #[track_caller]
    fn index(&self, name: &str) -> &ComponentSummary {
        let found = self.components.iter().find(|c| c.name == name);
        found.unwrap_or_else(|| panic!("the topology has no component named `{name}`"))
    }
}

type Column = (&'static str, fn(&Counts) -> u64);

const COLUMNS: [Column; 9] = [
    ("executed", |c| c.executed),
    ("emitted", |c| c.emitted),
    ("acked", |c| c.acked),
    ("failed", |c| c.failed),
    ("timed out", |c| c.timed_out),
    ("replayed", |c| c.replayed),
    ("retried", |c| c.retried),
    ("rejected", |c| c.rejected),
    ("panics", |c| c.panics),
];

impl Summary {
    /// A header, then a row per component. A count that is zero everywhere gets no column.
    fn rows(&self) -> Vec<Vec<String>> {
        let used = |(_, count): &&Column| self.components.iter().any(|c| count(&c.counts) > 0);
        let columns = || COLUMNS.iter().filter(used);
        let header = ["component", "tasks"].into_iter();
        let header = header.chain(columns().map(|c| c.0)).chain(["p50", "p99"]);
        let mut rows = vec![header.map(String::from).collect()];
        for component in &self.components {
            let Latency {
                count, p50, p99, ..
            } = component.latency;
            let mut row = vec![component.name.clone(), component.tasks.len().to_string()];
            row.extend(columns().map(|(_, count)| count(&component.counts).to_string()));
            row.extend([p50, p99].map(|time| match count {
                0 => "-".into(),
                _ => format!("{time:.0?}"),
            }));
            rows.push(row);
        }
        rows
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.rows();
        let width = |at: usize| rows.iter().map(|row| row[at].chars().count()).max();
        for row in &rows {
            for (at, cell) in row.iter().enumerate() {
                let width = width(at).unwrap_or(0);
                match at {
                    0 => write!(f, "{cell:<width$}")?,
                    _ => write!(f, "  {cell:>width$}")?,
                }
            }
            writeln!(f)?;
        }
        for c in &self.components {
            for (name, count) in &c.counters {
                writeln!(f, "{}.{name}: {count}", c.name)?;
            }
            for (name, value) in &c.gauges {
                writeln!(f, "{}.{name}: {value}", c.name)?;
            }
            for (name, Latency { p50, p99, .. }) in &c.timers {
                writeln!(f, "{}.{name}: p50 {p50:.0?}, p99 {p99:.0?}", c.name)?;
            }
            if let Some(trouble) = &c.trouble {
                writeln!(f, "{} is retrying: {trouble}", c.name)?;
            }
        }
        if let Some(transactions) = &self.transactions {
            writeln!(f, "{transactions}")?;
        }
        write!(
            f,
            "{:.2?}; dead letters: {}",
            self.elapsed,
            self.dead_letters()
        )?;
        match &self.dead_letter_file {
            Some(path) => write!(f, ", in {}", path.display()),
            None => Ok(()),
        }
    }
}
