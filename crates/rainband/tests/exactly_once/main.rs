//! Transactions and durable state, through the public API.
//!
//! Most tests run on the fake clock of a `TestRun`. Those in which a call blocks run for real,
//! steered by gates.

#[allow(dead_code, reason = "the engine's tests use the rest")]
#[path = "../engine/support.rs"]
mod support;

mod kit;

mod connecting;
mod failures;
mod fixtures;
mod observing;
mod operate;
mod outside;
mod shares;
mod sinks;
mod sources;
mod state;
mod storage;
mod storm;
mod transactions;
mod upgrades;
