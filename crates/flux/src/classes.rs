//! The Java classes that a Flux file names: the few that run here, and what replaces others.

pub(crate) const SHELL_SPOUT: &str = "org.apache.storm.flux.wrappers.spouts.FluxShellSpout";
pub(crate) const SHELL_BOLT: &str = "org.apache.storm.flux.wrappers.bolts.FluxShellBolt";
pub(crate) const LOG_BOLT: &str = "org.apache.storm.flux.wrappers.bolts.LogInfoBolt";

/// By the start of the name, after `org.apache.storm.`. The first that fits counts.
const REPLACEMENTS: [(&str, &str); 19] = [
    ("kafka.bolt.", "the `kafka` sink"),
    ("kafka.", "the `kafka` source"),
    (
        "jdbc.bolt.JdbcLookupBolt",
        "a `look_up` step on `postgres` or `sqlite`",
    ),
    ("jdbc.", "the `postgres` or the `sqlite` sink"),
    ("redis.bolt.RedisLookupBolt", "a `look_up` step on `redis`"),
    (
        "redis.bolt.RedisFilterBolt",
        "a `look_up` step on `redis`, and a `filter`",
    ),
    ("redis.", "the `redis` sink"),
    (
        "mongodb.bolt.MongoLookupBolt",
        "a `look_up` step on `mongodb`",
    ),
    ("mongodb.", "the `mongodb` sink"),
    ("hdfs.spout.", "the `files` source, on a mounted directory"),
    ("hdfs.", "the `files` sink, on a mounted directory"),
    ("bolt.JoinBolt", "the `join` step"),
    ("testing.TestWordCounter", "the `aggregate` step"),
    ("testing.TestGlobalCount", "the `aggregate` step"),
    ("flux.examples.WordCounter", "the `aggregate` step"),
    ("starter.bolt.WordCountBolt", "the `aggregate` step"),
    (
        "starter.bolt.RollingCountBolt",
        "the `aggregate` step, with a window",
    ),
    (
        "starter.bolt.SlidingWindowSumBolt",
        "the `aggregate` step, with a window",
    ),
    ("starter.bolt.PrinterBolt", "the `stdout` sink"),
];

/// Says that a class does not run, and what does its work if anything does.
pub(crate) fn refusal(class: &str) -> String {
    let name = class.strip_prefix("org.apache.storm.").unwrap_or_default();
    let advice = match REPLACEMENTS
        .iter()
        .find(|(start, _)| name.starts_with(start))
    {
        Some((_, replacement)) => format!("; a topology file has {replacement} for that"),
        None if name == "grouping.PartialKeyGrouping" => "; Rust has `partial_key` for that".into(),
        None => String::new(),
    };
    format!("the Java class `{class}` cannot run here{advice}")
}
