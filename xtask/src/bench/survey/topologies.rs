//! The survey's operators as steps of a topology file, a line for each. The last gives a `value`,
//! unless it gives the `checksum` itself.

pub const MAP: &str = "map: {set: {value: (value * 3 + 1) % 1000}}";
/// A line with a `#` is there 20 times, each with its number.
pub const CHAIN: &str = "map-#: {set: {value: (value * 3 + 1) % 1000}}";
pub const FILTER: &str = "even: {filter: value % 2 == 0}";
pub const SPLIT: &str = "words: {split: note}";
pub const ROUTE: &str = "sides: {route: {even: value % 2 == 0}}
tally: {from: [sides.even, sides.other], aggregate: {fields: {outputs: count, checksum: sum(value)}}}";
pub const COUNT: &str = "count: {aggregate: {by: key, fields: {value: count}, emit: each}}";
pub const TOTAL: &str = "max: {aggregate: {by: key, fields: {checksum: max(value)}}}";
pub const DISTINCT: &str = "first: {distinct: {by: [key, value]}}";
pub const UNIQUES: &str =
    "uniques: {aggregate: {by: key, fields: {checksum: count_distinct(value)}}}";
pub const COUNTED: &str =
    "sizes: {aggregate: {by: key, window: {records: 10}, fields: {value: count}}}
full: {filter: value == 10}";

macro_rules! greatest {
    ($window:literal) => {
        concat!(
            "max: {aggregate: {by: key, window: {",
            $window,
            "}, fields: {value: max(value)}}}"
        )
    };
}

pub const TUMBLING: &str = greatest!("tumbling: 200s");
pub const SLIDING: &str = greatest!("sliding: 200s, every: 40s");
pub const SESSIONS: &str = greatest!("session: 40001ms");
pub const CALENDAR: &str = greatest!("calendar: day, zone: UTC");

macro_rules! join {
    ($meeting:literal, $value:literal) => {
        concat!(
            "sides: {route: {even: value % 2 == 0}}\n",
            "pairs: {from: sides.even, join: {with: sides.other, on: key, ",
            $meeting,
            "}}\n",
            "tally: {aggregate: {fields: {outputs: count, checksum: sum(",
            $value,
            ")}}}"
        )
    };
}

pub const JOIN: &str = join!("window: {tumbling: 40s}", "other.value");
pub const WITHIN: &str = join!("within: 20s", "other.value");
pub const AS_OF: &str = join!("table: as_of", "other.value");
pub const LATEST: &str = join!("table: latest, keep: left", "value");

pub const TALLY: &str = "tally: {aggregate: {fields: {outputs: count, checksum: sum(value)}}}";
const STAGES: usize = 20;

/// Its sink gets the outputs' number and checksum.
pub fn tallied(steps: &str, sink: &str) -> String {
    let tally = if steps.contains("checksum") {
        ""
    } else {
        TALLY
    };
    topology(&format!("{steps}\n{tally}"), sink)
}

/// It reads the files that the variable `INPUT` names.
pub fn topology(steps: &str, sink: &str) -> String {
    let has_time = ["window", "within", "as_of"]
        .iter()
        .any(|word| steps.contains(word));
    let time = if has_time { ", event_time: time" } else { "" };
    let mut text =
        format!("sources:\n  events: {{files: '${{INPUT}}/*', parse: json{time}}}\nsteps:\n");
    for step in steps.lines() {
        for stage in 0..if step.contains('#') { STAGES } else { 1 } {
            text += &format!("  {}\n", step.replace('#', &stage.to_string()));
        }
    }
    text + &format!("sinks:\n  out: {{{sink}}}\n")
}
