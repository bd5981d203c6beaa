//! The table of cases. To add one, add a row: a job that several rows name is measured once.

use super::job::Engine::{Flink, Rainband, Storm, Timely};
use super::job::{Job, Load};
use super::row::Row;
use super::row::Target::{self, AtLeast, AtMost, AtMostOr, Under, Unset};
use super::samples::Metric::{self, CpuPercent, FirstResult, P99, PeakMemory, Throughput};

const W1: &str = "w1 --guarantee at-most-once";
const W2: &str = "w2 --guarantee at-most-once";
const W1_TREES: &str = "w1 --guarantee at-least-once";
const W3_TREES: &str = "w3 --guarantee at-least-once";
const W1_STRINGS: &str = "w1 --guarantee at-most-once --strings";
const W1_SKEW: &str = "w1 --guarantee at-most-once --skew";
const W1_1_TASK: &str = "w1 --guarantee at-most-once --tasks 1";
const W1_64_TASKS: &str = "w1 --guarantee at-most-once --tasks 64";

const W1_PACED: Load = Load::HalfOfStormsRate {
    outputs_per_tuple: 10,
};
const W3_PACED: Load = Load::HalfOfStormsRate {
    outputs_per_tuple: 1,
};
const SHORT: Load = Load::OnceFor { windows: 1 };
const LONG: Load = Load::OnceFor { windows: 4 };

const LOW_LATENCY: Target = AtMostOr {
    times: 0.1,
    floor: 250.0,
};
const NO_CLIFF: Target = AtLeast(0.5);
const FLAT: Target = AtMost(1.1);

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    row("w1",           "W1",                            Throughput,  Rainband.runs(W1),                           Some(Timely.runs(W1)),                          AtLeast(1.5)),
    row("w1",           "W1",                            Throughput,  Rainband.runs(W1),                           Some(Flink.runs(W1)),                           AtLeast(4.0)),
    row("w2",           "W2",                            Throughput,  Rainband.runs(W2),                           Some(Timely.runs(W2)),                          AtLeast(2.0)),
    row("w2",           "W2",                            Throughput,  Rainband.runs(W2),                           Some(Flink.runs(W2)),                           AtLeast(10.0)),
    row("w1-trees",     "W1 with tuple trees",           Throughput,  Rainband.runs(W1_TREES),                     Some(Storm.runs(W1_TREES)),                     AtLeast(10.0)),
    row("w1-trees",     "W1 with trees, timely without", Throughput,  Rainband.runs(W1_TREES),                     Some(Timely.runs(W1)),                          AtLeast(1.0)),
    row("w3-trees",     "W3 with tuple trees",           Throughput,  Rainband.runs(W3_TREES),                     Some(Storm.runs(W3_TREES)),                     AtLeast(10.0)),
    row("w1-latency",   "W1 at half of Storm's rate",    P99,         Rainband.runs(W1_TREES).under(W1_PACED),     Some(Storm.runs(W1_TREES).under(W1_PACED)),     LOW_LATENCY),
    row("w3-latency",   "W3 at half of Storm's rate",    P99,         Rainband.runs(W3_TREES).under(W3_PACED),     Some(Storm.runs(W3_TREES).under(W3_PACED)),     LOW_LATENCY),
    row("strings",      "W1, `String`, system allocator", Throughput, Rainband.runs(W1_STRINGS),                   Some(Timely.runs(W1_STRINGS)),                  AtLeast(1.25)),
    row("weblog",       "web-analytics, 1 GB log",       Throughput,  Rainband.runs("--json").under(Load::Weblog), Some(Flink.runs("weblog").under(Load::Weblog)), AtLeast(3.0)),
    row("memory",       "W1",                            PeakMemory,  Rainband.runs(W1),                           Some(Timely.runs(W1)),                          Under(50.0)),
    row("first-result", "W1",                            FirstResult, Rainband.runs(W1),                           Some(Timely.runs(W1)),                          Under(50.0)),
    row("idle",         "Idle",                          CpuPercent,  Rainband.runs("idle").under(SHORT),          None,                                           Under(1.0)),
    row("slow-bolt",    "Slow bolt, 4 times as long",    PeakMemory,  Rainband.runs("slow-bolt").under(LONG),      Some(Rainband.runs("slow-bolt").under(SHORT)),  FLAT),
    row("skew",         "W1, Zipf against uniform keys", Throughput,  Rainband.runs(W1_SKEW),                      Some(Rainband.runs(W1)),                        NO_CLIFF),
    row("skew",         "W1, Zipf keys",                 Throughput,  Rainband.runs(W1_SKEW),                      Some(Timely.runs(W1_SKEW)),                     Unset),
    row("tasks",        "W1, 1 task against default",    Throughput,  Rainband.runs(W1_1_TASK),                    Some(Rainband.runs(W1)),                        NO_CLIFF),
    row("tasks",        "W1, 64 tasks against default",  Throughput,  Rainband.runs(W1_64_TASKS),                  Some(Rainband.runs(W1)),                        NO_CLIFF),
];

const fn row(
    case: &'static str,
    title: &'static str,
    metric: Metric,
    subject: Job,
    baseline: Option<Job>,
    target: Target,
) -> Row {
    Row {
        case,
        title,
        metric,
        subject,
        baseline,
        target,
    }
}
