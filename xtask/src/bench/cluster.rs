//! Rainband, Storm and Flink, each on a real cluster on this machine.

use xshell::{Cmd, Shell, cmd};

use super::cases::row;
use super::job::Engine::{self, Flink, Rainband, Storm};
use super::job::State::Empty;
use super::job::{Job, Load};
use super::row::Row;
use super::row::Target::{AtLeast, Under, Unset};
use super::samples::Metric::{Pause, Throughput, Writes};

const STORM: Job = on(Storm, "w1 --guarantee at-least-once --workers 2");
const STORM_KILLED: Job = on(
    Storm,
    "w1 --guarantee at-least-once --workers 2 --warm-up 10 --kill",
);
const FLINK: Job = on(Flink, "w1 --guarantee exactly-once --workers 2").with(Empty);
const FLINK_KILLED: Job = on(
    Flink,
    "w1 --guarantee exactly-once --workers 2 --warm-up 10 --kill",
)
.with(Empty);

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    row("cluster-w1",        "W1 in 2 workers, tuple trees",    Throughput, ours("w1 --guarantee at-least-once"),     Some(STORM),        AtLeast(10.0)),
    row("cluster-w1",        "W1 in 2 workers, exactly once",   Throughput, ours("w1 --guarantee exactly-once"),      Some(FLINK),        AtLeast(3.0)),
    row("cluster-pauses",    "First worker killed",             Pause,      ours("pause first-worker --keys 100000"), Some(FLINK_KILLED), Under(1000.0)),
    row("cluster-pauses",    "Another worker killed",           Pause,      ours("pause other-worker --keys 100000"), Some(STORM_KILLED), Under(1000.0)),
    row("cluster-pauses",    "Node lost",                       Pause,      ours("pause node --keys 100000"),         None,               Under(8000.0)),
    row("cluster-pauses",    "Leader lost",                     Pause,      ours("pause leader --keys 100000"),       None,               Under(8000.0)),
    row("cluster-pauses",    "Rebalance with 1 M keys",         Pause,      ours("pause rebalance --keys 1000000"),   None,               Under(2000.0)),
    row("cluster-pauses",    "Upgrade with 1 M keys",           Pause,      ours("pause upgrade --keys 1000000"),     None,               Under(2000.0)),
    row("cluster-zookeeper", "A node",                          Writes,     long("writes --nodes 1"),                 None,               Unset),
    row("cluster-zookeeper", "An idle topology",                Writes,     long("writes --idle 1"),                  None,               Under(0.1)),
    row("cluster-zookeeper", "A busy topology",                 Writes,     long("writes --busy 1"),                  None,               Under(10.1)),
    row("cluster-zookeeper", "100 nodes and 100 busy topologies, calculated", Writes, long("writes --nodes 100 --busy 100"), None,        Unset),
];

/// Storm listens on every address and runs whatever it is sent, so a peer gets a network with
/// nothing but loopback. All its processes end with the first.
pub fn isolated<'a>(shell: &'a Shell, program: &str) -> Cmd<'a> {
    let script = "ip link set lo up && \"$@\"";
    cmd!(
        shell,
        "unshare --map-root-user --net --pid --kill-child --mount-proc sh -c {script} sh {program}"
    )
}

const fn on(engine: Engine, arguments: &'static str) -> Job {
    engine.runs(arguments).under(Load::Cluster { windows: 1 })
}

const fn ours(arguments: &'static str) -> Job {
    on(Rainband, arguments)
}

const fn long(arguments: &'static str) -> Job {
    ours(arguments).under(Load::Cluster { windows: 5 })
}
