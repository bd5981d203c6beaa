//! Lines from files and standard input.
//!
//! ```no_run
//! use rainband::{Topology, files};
//!
//! let t = Topology::new();
//! let numbers = files::lines(["numbers.txt.gz"]).parse(|line| line.text().parse::<u64>().map(Some));
//! t.source("numbers", numbers).print("print");
//! ```
#![warn(missing_docs)]

mod input;
mod lines;
mod piece;
mod pipe;
mod progress;
mod splitter;

pub use lines::{Line, Lines, Parse, lines};
pub use progress::Progress;
