//! The table of cases. To add one, add a row: a job that several rows name is measured once.

use super::job::Engine::{self, ByHand, Bytewax, Flink, Rainband, Storm, Timely};
use super::job::State::{Empty, LeftBy};
use super::job::{Input, Job, Load, Query};
use super::row::Row;
use super::row::Target::{self, AtLeast, AtMost, AtMostOr, Under, Unset};
use super::samples::Metric::{
    self, CommitSize, CpuPercent, EngineShare, FirstResult, P50, P99, PeakMemory, Rate, Restart,
    Throughput, WallTime,
};

const W1: &str = "w1 --guarantee at-most-once";
const W2: &str = "w2 --guarantee at-most-once";
const W1_TREES: &str = "w1 --guarantee at-least-once";
const W3_TREES: &str = "w3 --guarantee at-least-once";
const W1_STRINGS: &str = "w1 --guarantee at-most-once --strings";
const W1_SKEW: &str = "w1 --guarantee at-most-once --skew";
const W1_1_TASK: &str = "w1 --guarantee at-most-once --tasks 1";
const W1_64_TASKS: &str = "w1 --guarantee at-most-once --tasks 64";
const W1_ONCE: &str = "w1 --guarantee exactly-once";
const W2_ONCE: &str = "w2 --guarantee exactly-once";
const W1_WATCHED: &str = "w1 --guarantee exactly-once --console page";
const W1_QUERIED: &str = "w1 --guarantee exactly-once --console queries";
const W1_PACED_QUERIED: &str = "w1 --guarantee exactly-once --console queries --rate 1000000";
const COMMIT_LATENCY: &str = "commit-latency --rate 100000";
const COMMIT_1M: &str = "commit-cost --keys 1000000";
const COMMIT_10M: &str = "commit-cost --keys 10000000";
const WEBLOG_TREES: &str = "--json --at-least-once";

const W1_FILE: Job = Rainband
    .runs("run --json bench/topologies/w1.yaml")
    .under(Load::File(Input::Sentences))
    .with(Empty);
const STATUSES: Job = Rainband
    .runs("run bench/topologies/statuses.yaml")
    .under(Load::File(Input::Weblog));
const STATUSES_BYTEWAX: Job = Bytewax
    .runs("bench/bytewax/statuses.py")
    .under(Load::File(Input::Weblog));
const STATUSES_OF_ONE: Job = STATUSES.under(Load::File(Input::OneLine));

// Each keeps Flink busy for about 4 s; `sliding` takes twice that, to span two whole windows.
const SLIDING: Query = query("query sliding", 120_000);
const SESSIONS: Query = query("query sessions", 2_000_000);
const JOIN: Query = query("query join", 6_000_000);
const Q0: Query = query("query q0", 200_000_000);
const Q1: Query = query("query q1", 200_000_000);
const Q2: Query = query("query q2", 300_000_000);
const Q3: Query = query("query q3", 120_000_000);
const Q4: Query = query("query q4", 16_000_000);
const Q5: Query = query("query q5", 8_000_000);
const Q7: Query = query("query q7", 28_000_000);
const Q8: Query = query("query q8", 100_000_000);
const Q0_BY_HAND: Job = Job {
    arguments: "query q0 --by-hand",
    ..Q0.on(ByHand)
};
const Q2_BY_HAND: Job = Job {
    arguments: "query q2 --by-hand",
    ..Q2.on(ByHand)
};
const Q0_TEXT: Job = Job {
    arguments: "query q0 --text",
    ..Q0.on(Rainband)
};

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
    row("weblog",       "web-analytics, at least once",  Throughput,  Rainband.runs(WEBLOG_TREES).under(Load::Weblog), Some(Flink.runs("weblog").under(Load::Weblog)), Unset),
    row("memory",       "W1",                            PeakMemory,  Rainband.runs(W1),                           Some(Timely.runs(W1)),                          Under(50.0)),
    row("first-result", "W1",                            FirstResult, Rainband.runs(W1),                           Some(Timely.runs(W1)),                          Under(50.0)),
    row("idle",         "Idle",                          CpuPercent,  Rainband.runs("idle").under(SHORT),          None,                                           Under(1.0)),
    row("slow-bolt",    "Slow bolt, 4 times as long",    PeakMemory,  Rainband.runs("slow-bolt").under(LONG),      Some(Rainband.runs("slow-bolt").under(SHORT)),  FLAT),
    row("skew",         "W1, Zipf against uniform keys", Throughput,  Rainband.runs(W1_SKEW),                      Some(Rainband.runs(W1)),                        NO_CLIFF),
    row("skew",         "W1, Zipf keys",                 Throughput,  Rainband.runs(W1_SKEW),                      Some(Timely.runs(W1_SKEW)),                     Unset),
    row("tasks",        "W1, 1 task against default",    Throughput,  Rainband.runs(W1_1_TASK),                    Some(Rainband.runs(W1)),                        NO_CLIFF),
    row("tasks",        "W1, 64 tasks against default",  Throughput,  Rainband.runs(W1_64_TASKS),                  Some(Rainband.runs(W1)),                        NO_CLIFF),
    row("w1-once",      "W1 exactly once",               Throughput,  Rainband.runs(W1_ONCE).with(Empty),          Some(Flink.runs(W1_ONCE).with(Empty)),          AtLeast(4.0)),
    row("w1-once",      "W1 exactly once, Trident",      Throughput,  Rainband.runs(W1_ONCE).with(Empty),          Some(Storm.runs(W1_ONCE)),                      AtLeast(20.0)),
    row("w2-once",      "W2 exactly once",               Throughput,  Rainband.runs(W2_ONCE).with(Empty),          Some(Flink.runs(W2_ONCE).with(Empty)),          AtLeast(12.0)),
    row("w2-once",      "W2 exactly once, timely not",   Throughput,  Rainband.runs(W2_ONCE).with(Empty),          Some(Timely.runs(W2)),                          AtLeast(1.5)),
    row("commit-latency", "Input to commit, 100,000/s",  P99,         Rainband.runs(COMMIT_LATENCY).with(Empty),   None,                                           Under(50_000.0)),
    row("commit-cost",  "Commit, 10 M keys against 1 M", P50,         commits(COMMIT_10M),                         Some(commits(COMMIT_1M)),                       AtMost(2.0)),
    row("commit-cost",  "Commit, 10 M keys against 1 M", CommitSize,  commits(COMMIT_10M),                         Some(commits(COMMIT_1M)),                       AtMost(1.5)),
    row("restart",      "Restart with 10 M keys",        Restart,     restart(Rainband),                           Some(restart(Flink)),                           AtMost(1.0 / 3.0)),
    row("restart",      "Restart with 10 M keys",        PeakMemory,  restart(Rainband),                           Some(restart(Flink)),                           AtMost(0.5)),
    row("command",      "W1 as a topology file",         Throughput,  W1_FILE,                                     Some(Flink.runs(W1_ONCE).with(Empty)),          AtLeast(2.0)),
    row("command",      "Statuses in a 1 GB log",        Throughput,  STATUSES.with(Empty),                        Some(STATUSES_BYTEWAX),                         AtLeast(2.0)),
    row("command",      "The same for one line",         WallTime,    STATUSES_OF_ONE,                             None,                                           Under(20.0)),
    row("pystorm",      "pystorm word count",            Rate,        pystorm(Rainband),                           Some(pystorm(Storm)),                           AtLeast(2.0)),
    row("pystorm",      "pystorm word count",            EngineShare, pystorm(Rainband),                           Some(pystorm(Storm)),                           Under(10.0)),
    row("console",      "W1, console open against none", Throughput,  Rainband.runs(W1_WATCHED).with(Empty),       Some(Rainband.runs(W1_ONCE).with(Empty)),       AtLeast(0.97)),
    row("console",      "State query beside W1, 5,000/s", P99,        Rainband.runs(W1_QUERIED).with(Empty),       None,                                           Under(2000.0)),
    row("console",      "The same at 10 M words a second", P99,       Rainband.runs(W1_PACED_QUERIED).with(Empty), None,                                           Under(2000.0)),
    row("console",      "W1, queried against not",       Throughput,  Rainband.runs(W1_QUERIED).with(Empty),       Some(Rainband.runs(W1_ONCE).with(Empty)),       Unset),
    row("drpc",         "DRPC call through one bolt",    P50,         calls(Rainband, "serve exclaim"),            Some(calls(Storm, "exclaim")),                  AtMost(0.2)),
    row("drpc",         "DRPC call through one bolt",    P99,         calls(Rainband, "serve exclaim"),            Some(calls(Storm, "exclaim")),                  AtMost(0.2)),
    row("drpc",         "DRPC query of word counts",     P50,         calls(Rainband, "serve words"),              Some(calls(Storm, "words")),                    AtMost(0.2)),
    row("drpc",         "DRPC query of word counts",     P99,         calls(Rainband, "serve words"),              Some(calls(Storm, "words")),                    AtMost(0.2)),
    row("sliding",      "Sliding window, 60 s by 1 s",   Throughput,  SLIDING.on(Rainband),                        Some(SLIDING.on(Flink)),                        AtLeast(5.0)),
    row("sessions",     "Session windows",               Throughput,  SESSIONS.on(Rainband),                       Some(SESSIONS.on(Flink)),                       AtLeast(5.0)),
    row("join",         "Windowed join",                 Throughput,  JOIN.on(Rainband),                           Some(JOIN.on(Flink)),                           AtLeast(5.0)),
    row("nexmark",      "NEXMark q0, pass-through",      Throughput,  Q0.on(Rainband),                             Some(Q0.on(Flink)),                             AtLeast(4.0)),
    row("nexmark",      "NEXMark q0, with no engine",    Throughput,  Q0.on(Rainband),                             Some(Q0_BY_HAND),                               Unset),
    row("nexmark",      "NEXMark q0 with `Text`",        Throughput,  Q0_TEXT,                                     Some(Q0.on(Flink)),                             Unset),
    row("nexmark",      "NEXMark q1, currency",          Throughput,  Q1.on(Rainband),                             Some(Q1.on(Flink)),                             AtLeast(4.0)),
    row("nexmark",      "NEXMark q2, selection",         Throughput,  Q2.on(Rainband),                             Some(Q2.on(Flink)),                             AtLeast(4.0)),
    row("nexmark",      "NEXMark q2, with no engine",    Throughput,  Q2.on(Rainband),                             Some(Q2_BY_HAND),                               Unset),
    row("nexmark",      "NEXMark q3, local items",       Throughput,  Q3.on(Rainband),                             Some(Q3.on(Flink)),                             AtLeast(4.0)),
    row("nexmark",      "NEXMark q4, category average",  Throughput,  Q4.on(Rainband),                             Some(Q4.on(Flink)),                             AtLeast(4.0)),
    row("nexmark",      "NEXMark q5, hot items",         Throughput,  Q5.on(Rainband),                             Some(Q5.on(Flink)),                             AtLeast(4.0)),
    row("nexmark",      "NEXMark q7, highest bid",       Throughput,  Q7.on(Rainband),                             Some(Q7.on(Flink)),                             AtLeast(4.0)),
    row("nexmark",      "NEXMark q8, new sellers",       Throughput,  Q8.on(Rainband),                             Some(Q8.on(Flink)),                             AtLeast(4.0)),
];

const fn query(arguments: &'static str, events: u64) -> Query {
    Query { arguments, events }
}

/// One run has commits enough for its percentiles.
const fn commits(arguments: &'static str) -> Job {
    Rainband
        .runs(arguments)
        .under(Load::OnceFor { windows: 2 })
        .with(Empty)
}

const fn pystorm(engine: Engine) -> Job {
    engine
        .runs("bench/pystorm/word-count.yaml")
        .under(Load::Pystorm)
}

const fn calls(engine: Engine, arguments: &'static str) -> Job {
    engine.runs(arguments).under(Load::Calls)
}

const fn restart(engine: Engine) -> Job {
    engine
        .runs("restart --keys 10000000")
        .under(Load::Finite)
        .with(LeftBy("fill --keys 10000000"))
}

pub const fn row(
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
