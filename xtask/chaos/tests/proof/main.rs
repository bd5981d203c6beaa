//! A cluster of three nodes in network namespaces, on a real ZooKeeper and a real S3 server.
//!
//! These tests need root. `cargo xtask ci` runs those whose names start with `cluster_`, one at a
//! time, and `cargo xtask chaos` the long forms.

mod bed;
mod chaos;
mod coordination;
mod faults;
mod ledger;
mod operations;
mod refusals;
mod storm;
mod subject;
mod topologies;
mod wait;

/// A number that `cargo xtask chaos` has set.
fn setting(variable: &str) -> Option<u64> {
    let text = std::env::var(variable).ok()?;
    Some(
        text.parse()
            .unwrap_or_else(|_| panic!("{variable} is no number")),
    )
}

fn short_or_long<T>(short: T, long: T) -> T {
    if setting("RAINBAND_FAULTS").is_some() {
        long
    } else {
        short
    }
}
