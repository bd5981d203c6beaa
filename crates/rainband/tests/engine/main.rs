//! The engine, through its public API.
//!
//! What depends on time runs on the fake clock of a `TestRun`. What depends on threads runs for
//! real, steered by gates, and asserts on counts.

mod support;

#[cfg(feature = "async")]
mod async_bolts;
mod back_pressure;
mod blocking;
mod control;
mod dead_letters;
mod failures;
mod functions;
mod groupings;
mod keys;
mod life_cycle;
mod metrics;
mod observing;
mod operators;
mod random_trees;
mod replay;
mod sources;
mod streams;
mod test_kit;
mod ticks;
mod trees;
mod validation;
