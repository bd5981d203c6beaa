//! Batch operators, windows, joins and event time, through the public API.
//!
//! The property tests compare each operator with a naive model of its manual. A failure names its
//! seed, and `RAINBAND_SEEDS=FIRST..END` runs that one, or many more.

#[allow(dead_code, reason = "the engine's tests use the rest")]
#[path = "../engine/support.rs"]
mod support;

#[allow(
    dead_code,
    unused_imports,
    reason = "the exactly-once tests use the rest"
)]
#[path = "../exactly_once/kit/mod.rs"]
mod kit;

mod rig;

mod aggregators;
mod batches;
mod buffered;
mod calendar;
mod cost;
mod endings;
mod fixtures;
mod foresight;
mod joins;
mod late;
mod panics;
mod queries;
mod refusals;
mod tables;
mod trees;
mod watermarks;
mod windows;
