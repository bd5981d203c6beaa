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

mod history;
mod input;
mod lines;
mod parse;
mod piece;
mod pipe;
mod progress;
mod reader;
mod splitter;
mod stamp;

pub use lines::{Lines, lines};
pub use parse::{Line, Parse};
pub use progress::Progress;
