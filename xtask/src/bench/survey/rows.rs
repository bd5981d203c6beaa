//! The survey's cases. `bench/workloads/src/survey` defines each operator and each shape.

use std::sync::LazyLock;

use super::python::ECHO;
use super::topologies::*;
use crate::bench::cases::row;
use crate::bench::job::Engine::{self, ByHand, Flink, Rainband};
use crate::bench::job::Proof::{self, Leaves, Prints, PrintsEachKey};
use crate::bench::job::Write::{self, Insert, Upsert};
use crate::bench::job::{Job, Load, Query, Store, Trial};
use crate::bench::row::Row;
use crate::bench::row::Target::{AtLeast, AtMost, Unset};
use crate::bench::samples::Metric::{Rate, ReadRate, Throughput, WallTime};

const MILLION: u64 = 1_000_000;
const LINES: u64 = MILLION;

/// Each with the millions of events that it makes, which keep Flink busy for a second or two; and
/// with its steps, if a topology file can have it.
#[rustfmt::skip]
const OPERATORS: &[(&str, u64, Option<&str>)] = &[
    ("map",         20, Some(MAP)),
    ("filter",      20, Some(FILTER)),
    ("split",       10, Some(SPLIT)),
    ("route",       15, Some(ROUTE)),
    ("chain",        3, Some(CHAIN)),
    ("async",        3, None),
    ("shuffle",      5, None),
    ("fields",       5, None),
    ("partial-key",  5, None),
    ("all",          4, None),
    ("global",       5, None),
    ("custom",       5, None),
    ("count",        5, Some(COUNT)),
    ("total",        5, Some(TOTAL)),
    ("batch",        5, None),
    ("changes",      5, None),
    ("distinct",     1, Some(DISTINCT)),
    ("uniques",      2, Some(UNIQUES)),
    ("tumbling",     3, Some(TUMBLING)),
    ("sliding",      1, Some(SLIDING)),
    ("sessions",     1, Some(SESSIONS)),
    ("calendar",     3, Some(CALENDAR)),
    ("buffered",     2, None),
    ("counted",      3, Some(COUNTED)),
    ("sort",         2, None),
    ("join",         2, Some(JOIN)),
    ("within",       1, Some(WITHIN)),
    ("as-of",        1, Some(AS_OF)),
    ("latest",       5, Some(LATEST)),
];

/// A topology file's lines of input, and its steps.
type AsFile = (u64, &'static str);

/// Each with its events in Rust.
#[rustfmt::skip]
const SHAPES: &[(&str, u64, Option<AsFile>)] = &[
    ("count long",         MILLION, Some((LINES, COUNT))),
    ("count unicode",  4 * MILLION, Some((LINES, COUNT))),
    ("count zipf",     5 * MILLION, Some((LINES, COUNT))),
    ("sessions zipf",      MILLION, Some((LINES, SESSIONS))),
    ("count many",    10 * MILLION, Some((10 * MILLION, COUNT))),
    ("fields wide",         50_000, None),
    ("count wide",         500_000, Some((20_000, COUNT))),
];

/// What goes through the shell bolt and into the stores. The last has fewer events than the others.
const CARRIED: [&str; 5] = ["plain", "long", "unicode", "zipf", "wide"];
const WIDE_LINES: u64 = 10_000;

/// Each with its events, and whether a source reads them back.
#[rustfmt::skip]
const STORES: &[(Store, Write, u64, bool)] = &[
    (Store::Sqlite,   Insert, 500_000, false),
    (Store::Sqlite,   Upsert, 200_000, false),
    (Store::Postgres, Insert, 500_000, false),
    (Store::Postgres, Upsert, 200_000, false),
    (Store::Redis,    Upsert, 200_000, false),
    (Store::MongoDb,  Insert, 100_000, true),
    (Store::MongoDb,  Upsert, 100_000, false),
    (Store::Kafka,    Insert, 500_000, true),
];

#[rustfmt::skip]
const ON_CLUSTER: &[(&str, AsFile)] = &[
    ("count plain",    (1,           COUNT)),
    ("count plain",    (2 * MILLION, COUNT)),
    ("count long",     (MILLION,     COUNT)),
    ("count unicode",  (2 * MILLION, COUNT)),
    ("count zipf",     (2 * MILLION, COUNT)),
    ("count many",     (2 * MILLION, COUNT)),
    ("count wide",     (20_000,      COUNT)),
    ("chain plain",    (2 * MILLION, CHAIN)),
    ("tumbling plain", (2 * MILLION, TUMBLING)),
    ("join plain",     (2 * MILLION, JOIN)),
];

#[rustfmt::skip]
const WITHOUT_STATE: &[(&str, Proof)] = &[
    ("new fresh --yaml",  Prints("Made fresh")),
    ("validate",          Prints("is valid")),
    ("test",              Prints("1 passed")),
    ("graph",             Prints("flowchart")),
    ("schema",            Prints("properties")),
    ("completions bash",  Prints("_rainband")),
    ("dead-letters list", Prints("0 dead letters")),
];

#[rustfmt::skip]
const WITH_STATE: &[(&str, Proof)] = &[
    ("run --state state",                              Leaves("state")),
    ("state inspect --state state",                    Prints("count by key")),
    ("state export --state state --component count",   PrintsEachKey),
    ("state import --from export.jsonl --state fresh", Leaves("fresh")),
    ("state backup --state state --to fresh",          Leaves("fresh")),
    ("state restore --from backup --state fresh",      Leaves("fresh")),
];

pub static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let (mut rust, mut files, mut shapes) = (Vec::new(), Vec::new(), Vec::new());
    for &(operator, millions, steps) in OPERATORS {
        let case = format!("{operator} plain");
        rust.push(generated("survey-rust", &case, millions * MILLION));
        files.extend(steps.map(|steps| read("survey-files", &case, LINES, steps)));
    }
    for &(case, events, file) in SHAPES {
        shapes.push(generated("survey-shapes", case, events));
        shapes.extend(file.map(|(lines, steps)| read("survey-shapes", case, lines, steps)));
    }
    let sizes = [
        whole("A file of one line", 1, 1),
        whole("100,000 files of 10 lines", MILLION, 100_000),
    ];
    let commands = (WITHOUT_STATE.iter().chain(WITH_STATE).map(|it| (it, 1)))
        .chain(WITH_STATE.iter().map(|it| (it, MILLION)))
        .map(|(&(arguments, proof), keys)| command(arguments, keys, proof));
    let all = [rust, files, shapes].into_iter().flatten();
    (all.chain(sizes).chain(commands))
        .chain(CARRIED.map(through_python))
        .chain(STORES.iter().flat_map(stored))
        .chain(ON_CLUSTER.iter().map(on_cluster))
        .collect()
});

fn query(case: &str, events: u64) -> Query {
    let arguments = format!("survey {case}").leak();
    Query { arguments, events }
}

fn generated(group: &'static str, case: &str, events: u64) -> Row {
    let query = query(case, events);
    let title = format!("{case}, in Rust").leak();
    beside_flink(group, title, query, Trial::Generated(query))
}

fn read(group: &'static str, case: &str, lines: u64, steps: &'static str) -> Row {
    let query = query(case, lines);
    let title = format!("{case}, as a file").leak();
    beside_flink(group, title, query, in_one_file(query, steps))
}

/// Flink is timed from the submission of its job, so that the listing of the files counts.
fn whole(title: &'static str, lines: u64, files: u64) -> Row {
    let (query, steps) = (query("count plain", lines), COUNT);
    Row {
        metric: WallTime,
        target: AtMost(0.5),
        ..beside_flink(
            "survey-sizes",
            title,
            query,
            Trial::Files {
                query,
                files,
                steps,
            },
        )
    }
}

fn beside_flink(group: &'static str, title: &'static str, query: Query, trial: Trial) -> Row {
    let [ours, theirs] = [Rainband, Flink].map(|engine| job(engine, query, trial));
    row(group, title, Throughput, ours, Some(theirs), AtLeast(2.0))
}

fn job(engine: Engine, query: Query, trial: Trial) -> Job {
    engine.runs(query.arguments).under(Load::Survey(trial))
}

fn in_one_file(query: Query, steps: &'static str) -> Trial {
    Trial::Files {
        query,
        files: 1,
        steps,
    }
}

fn carried(operator: &str, shape: &str, lines: u64) -> Query {
    let lines = if shape == "wide" { WIDE_LINES } else { lines };
    query(&format!("{operator} {shape}"), lines)
}

fn through_python(shape: &str) -> Row {
    let query = carried("count", shape, 100_000);
    let trial = in_one_file(query, format!("{ECHO}\n{COUNT}").leak());
    let [ours, alone] = [Rainband, ByHand].map(|engine| job(engine, query, trial));
    let title = format!("count {shape}, through Python").leak();
    row("survey-shell", title, Rate, ours, Some(alone), Unset)
}

/// Each shape beside the plain one.
fn stored(&(store, write, lines, is_read): &(Store, Write, u64, bool)) -> Vec<Row> {
    // The operators whose outputs are what the store holds afterwards.
    let operator = match write {
        Insert => "route",
        Upsert => "distinct",
    };
    let of = |shape| {
        let query = carried(operator, shape, lines);
        job(
            Rainband,
            query,
            Trial::Stored {
                query,
                store,
                write,
            },
        )
    };
    let rows = |metric| {
        CARRIED.map(|shape| {
            let title = format!("{store:?}, {write:?}, {shape}").leak();
            row(
                "survey-connectors",
                title,
                metric,
                of(shape),
                Some(of("plain")),
                Unset,
            )
        })
    };
    let metrics = [Rate].into_iter().chain(is_read.then_some(ReadRate));
    metrics.flat_map(rows).collect()
}

/// Beside the same in one process.
fn on_cluster(&(case, (lines, steps)): &(&str, AsFile)) -> Row {
    let query = query(case, lines);
    let trials = [Trial::OnCluster { query, steps }, in_one_file(query, steps)];
    let [ours, alone] = trials.map(|trial| job(Rainband, query, trial));
    let title = format!("{case} in 2 workers, lines: {lines}").leak();
    row("survey-cluster", title, WallTime, ours, Some(alone), Unset)
}

fn command(arguments: &'static str, keys: u64, proof: Proof) -> Row {
    let job = (Rainband.runs(arguments)).under(Load::Survey(Trial::Command { keys, proof }));
    let title = format!("`{arguments}`, keys: {keys}").leak();
    row("survey-commands", title, WallTime, job, None, Unset)
}
