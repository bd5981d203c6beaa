//! SQLite and PostgreSQL: sinks that write each row exactly once, look-ups, and aggregates that
//! live in a table. Start from [`sqlite`] or [`postgres`](postgres()).

#![warn(missing_docs)]

mod commit;
mod database;
mod driver;
mod heads;
mod look_up;
mod output;
#[cfg(feature = "postgres")]
mod postgres;
mod row;
mod search;
mod sink;
#[cfg(feature = "sqlite")]
mod sqlite;
mod target;
mod together;

#[cfg(feature = "postgres")]
pub use database::postgres;
#[cfg(feature = "sqlite")]
pub use database::sqlite;
pub use database::{Columns, Database};
pub use look_up::TableLookup;
#[cfg(feature = "postgres")]
pub use postgres::postgres_settings;
pub use sink::{Aggregated, TableSink};
pub use together::TablesSink;

/// The manual's examples are tests.
#[cfg(doctest)]
#[doc = include_str!("../../../../docs/connectors.md")]
#[doc = include_str!("../../../../docs/sql.md")]
struct Manual;
