//! The figures in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use rainband_core::operate::{ComponentView, TaskView, TransactionsView};
use utoipa_axum::routes;

use super::{Routes, Run};
use crate::model::{ComponentDetail, Figures, Health, Latency, Phase};
use crate::monitor::{Snapshot, count_rows, latency};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(metrics))
}

/// The figures, for Prometheus
#[utoipa::path(get, path = "/metrics", responses((status = OK, body = String)))]
async fn metrics(State(run): State<Run>) -> impl IntoResponse {
    let mut page = Page::default();
    page.topology(&run.board.latest());
    let text: String = page.families.into_values().collect();
    (
        [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
        text,
    )
}

type Labels<'a> = [(&'a str, &'a str)];

/// The lines of each metric, which have to stand together.
#[derive(Default)]
struct Page {
    families: BTreeMap<String, String>,
}

impl Page {
    fn topology(
        &mut self,
        Snapshot {
            seen,
            status,
            details,
        }: &Snapshot,
    ) {
        let own = [("topology", &*status.name)];
        self.add(
            "start_time_seconds",
            "When the run started",
            &own,
            status.started as f64 / 1e3,
        );
        self.add(
            "active",
            "Whether its spouts are asked for tuples",
            &own,
            u8::from(status.phase == Phase::Active),
        );
        self.health("health", &own, status.health);
        if let Some(transactions) = &seen.transactions {
            self.transactions(&own, transactions, status.uptime);
        }
        for (view, detail) in seen.components.iter().zip(details) {
            let labels = [own[0], ("component", &*view.node.name)];
            let is_bottleneck = status.bottleneck.as_ref() == Some(&view.node.name);
            self.add(
                "bottleneck",
                "Whether it holds the others back",
                &labels,
                u8::from(is_bottleneck),
            );
            self.component(&labels, view, detail);
        }
    }

    fn transactions(&mut self, labels: &Labels<'_>, all: &TransactionsView, uptime: f64) {
        let summary = &all.summary;
        let oldest = all.attempts.iter().rfind(|attempt| attempt.ended.is_none());
        let waited = oldest.map_or(0.0, |oldest| {
            (uptime - oldest.closed.as_secs_f64()).max(0.0)
        });
        self.add(
            "last_transaction",
            "The id of the last that is decided",
            labels,
            summary.last,
        );
        self.add(
            "transactions_total",
            "Transactions decided",
            labels,
            summary.decided,
        );
        self.add(
            "rollbacks_total",
            "Rollbacks of the tasks",
            labels,
            summary.rollbacks,
        );
        self.add(
            "stored_bytes_total",
            "Bytes written to the state",
            labels,
            summary.stored_bytes,
        );
        self.add(
            "transaction_wait_seconds",
            "The age of the oldest that is closed and not committed",
            labels,
            waited,
        );
        self.quantiles(
            "store_latency_seconds",
            "To store and decide one, since the start",
            labels,
            latency(summary.store_latency),
        );
    }

    fn component(&mut self, labels: &Labels<'_>, view: &ComponentView, detail: &ComponentDetail) {
        let component = &detail.component;
        self.health("component_health", labels, component.health);
        self.quantiles(
            "latency_seconds",
            "A spout's from emit to ack, or a bolt's per input, of late",
            labels,
            component.figures.latency,
        );
        if let Some(lag) = &component.lag {
            self.add(
                &format!("lag_{}", lag.unit),
                "Input that is there and not read yet",
                labels,
                lag.amount,
            );
        }
        for (name, count) in &view.counters {
            self.add(
                "own_total",
                "What components count themselves",
                &[labels, &[("name", name)]].concat(),
                count,
            );
        }
        for (name, value) in view.gauges.iter().filter(|(_, value)| value.is_finite()) {
            self.add(
                "own_gauge",
                "What components gauge themselves",
                &[labels, &[("name", name)]].concat(),
                value,
            );
        }
        for (index, (task, figures)) in view.tasks.iter().zip(&detail.tasks).enumerate() {
            self.task(
                &[labels, &[("task", &index.to_string())]].concat(),
                task,
                figures,
            );
        }
    }

    fn task(&mut self, labels: &Labels<'_>, task: &TaskView, figures: &Figures) {
        for (name, help, count) in count_rows(figures.totals) {
            self.add(&format!("{name}_total"), help, labels, count);
        }
        self.add(
            "busy_seconds_total",
            "Time at work",
            labels,
            task.busy.as_secs_f64(),
        );
        self.add("queued", "Inputs that wait", labels, figures.queued);
        if let Some(state) = figures.state {
            self.add("state_keys", "Keys that have a value", labels, state.keys);
            self.add(
                "state_bytes",
                "Roughly the memory that state holds",
                labels,
                state.bytes,
            );
        }
        if let Some(watermark) = figures.watermark {
            self.add(
                "watermark_seconds",
                "The watermark, since 1970",
                labels,
                watermark as f64 / 1e3,
            );
        }
    }

    fn health(&mut self, name: &str, labels: &Labels<'_>, health: Health) {
        self.add(
            name,
            "0 is healthy, 1 slow, 2 failing and 3 stalled",
            labels,
            health as u8,
        );
    }

    fn quantiles(&mut self, name: &str, help: &str, labels: &Labels<'_>, latency: Option<Latency>) {
        for (quantile, value) in latency
            .into_iter()
            .flat_map(|it| [("0.5", it.p50), ("0.99", it.p99), ("1", it.max)])
        {
            self.line(
                name,
                "summary",
                help,
                &[labels, &[("quantile", quantile)]].concat(),
                value,
            );
        }
    }

    fn add(&mut self, name: &str, help: &str, labels: &Labels<'_>, value: impl Display) {
        let kind = if name.ends_with("_total") {
            "counter"
        } else {
            "gauge"
        };
        self.line(name, kind, help, labels, value);
    }

    fn line(
        &mut self,
        name: &str,
        kind: &str,
        help: &str,
        labels: &Labels<'_>,
        value: impl Display,
    ) {
        let heading = || format!("# HELP rainband_{name} {help}\n# TYPE rainband_{name} {kind}\n");
        let lines = self.families.entry(name.into()).or_insert_with(heading);
        let label = |(name, text): &(&str, &str)| {
            format!(
                "{name}=\"{}\"",
                text.replace('\\', "\\\\")
                    .replace('"', "\\\"")
                    .replace('\n', "\\n")
            )
        };
        _ = writeln!(
            lines,
            "rainband_{name}{{{}}} {value}",
            Vec::from_iter(labels.iter().map(label)).join(",")
        );
    }
}
