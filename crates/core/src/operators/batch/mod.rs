//! Operators over a batch, as Trident has them. A batch is a transaction. Without transactions it
//! is what a task gets in about 100 ms.

mod aggregate;
mod fold;
mod persistent;
mod query;

pub use persistent::Aggregates;
