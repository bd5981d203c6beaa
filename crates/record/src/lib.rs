//! The tuple for topologies whose fields are not known when Rust is compiled. It holds what JSON can.
//!
//! ```
//! use rainband_record::{Datum, Record};
//!
//! let visit = Record::from([("page", Datum::from("/")), ("status", Datum::from(200))]);
//! assert_eq!(visit.get("status"), Some(&Datum::Int(200)));
//! assert_eq!(visit.to_string(), r#"{"page":"/","status":200}"#);
//! ```
#![warn(missing_docs)]

mod datum;
mod json;
mod reading;
mod record;
mod serial;

pub use datum::Datum;
pub use record::{Field, Record};
