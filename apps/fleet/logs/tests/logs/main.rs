//! The logs against real servers, and the cleaner's policy against a log in memory.

mod cleaner;
mod kafka;
mod mongodb;

use fleet_logs::{Log, Millis, Upload};
use rainband::{Source, Topology};

/// The log is that of the installation `ours`.
fn assert_refuses_as_anothers(log: &dyn Log, source: impl Source<Out = Upload>) {
    let t = Topology::new();
    t.state_in_memory();
    t.source("fetch", source).collect("uploads");
    for said in [
        log.writer().err().map(|it| it.to_string()),
        (log.remove_before("0", Millis::MAX).err()).map(|it| it.to_string()),
        t.start().err().map(|it| it.to_string()),
    ] {
        let said = said.expect("it is not refused");
        assert!(said.contains("belongs to the installation ours"), "{said}");
    }
}
