//! Rainband's connector for MongoDB. A [`Collection`] makes sources, sinks, look-ups and stores.
//!
//! ```no_run
//! use rainband::aggregate::count;
//! use rainband::mongodb::bson::oid::ObjectId;
//! use rainband::mongodb::{self, Change};
//!
//! #[derive(Clone, serde::Serialize, serde::Deserialize)]
//! struct Order {
//!     customer: String,
//! }
//!
//! let shop = mongodb::server("mongodb://localhost/shop");
//! let t = rainband::Topology::new();
//! t.source("orders", shop.collection("orders").changes())
//!     .map("customers", |change: &Change<ObjectId, Order>| {
//!         change.document.as_ref().map(|order| order.customer.clone())
//!     })
//!     .fields(|customer| customer)
//!     .persistent_aggregate_in("changes", count(), shop.collection("activity").aggregates());
//! ```

#![warn(missing_docs)]

mod collection;
mod failure;
mod look_up;
mod reply;
mod runtime;
mod server;
mod sink;
mod source;
mod store;
mod value;

pub use collection::Collection;
pub use look_up::Finder;
/// The official driver.
pub use mongodb as driver;
pub use mongodb::bson;
pub use rainband_kit::Secret;
pub use reply::Page;
pub use server::{MongoDb, server};
pub use sink::Writer;
pub use source::{Change, Changes, Operation};
pub use store::Store;

/// The manual's examples are tests.
#[cfg(doctest)]
#[doc = include_str!("../../../../docs/mongodb.md")]
struct Manual;
