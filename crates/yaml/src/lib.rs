//! Reads the YAML files that people write, and points at their mistakes.
#![warn(missing_docs)]

mod document;
mod mistake;
mod named;

pub use document::Document;
pub use mistake::{Mistake, Place, Placed, is_slip, resembles, unknown};
pub use named::Named;
