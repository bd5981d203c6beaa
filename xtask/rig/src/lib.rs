//! What the tests of several crates share.
#![warn(missing_docs)]

mod logs;
mod waiting;

pub use logs::{capture_log, logged};
pub use waiting::{wait_for, wait_until};
